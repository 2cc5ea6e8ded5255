"""Takes a process's output to the terminal, the spool and the result, in bounded memory."""

import codecs
import re
import time
from collections.abc import Callable, Mapping

from perdure import limits
from perdure.definition import printed
from perdure.definition.canonical_json import JsonObject
from perdure.engine.requests import Action
from perdure.secrets import credentials
from perdure.secrets.masking import Secrets
from perdure.secrets.streams import StreamMask

HIDDEN = "hidden"
"""The member of a result that has the word which a `Hidden` stream was. It is never recorded."""

_HALF = limits.RETAINED_BYTES // 2
_TAIL = 2_000
_LOG_DELAY = 0.1
"""How many seconds captured output may wait before it goes to the spool."""
_FLOOD_BYTES = 512 * limits.KIB
"""How much of the backlog of a flood is masked. The first half of that is only context for the mask."""
_REMEDY = "Have the command write it to a file, or convert it with iconv or base64 if it is not text"

STREAM_MEMBERS = "stdout", "stderr", "cut", printed.UNDECODED, printed.LOGGED
"""The members of a result that say what was printed, for people."""

_Decoder = codecs.getincrementaldecoder("utf-8")


class OutputSink:
    """Takes one stream of a process. The base class drops what it is given."""

    def feed(self, data: bytes) -> None:
        pass

    def pause(self) -> None:
        """The process has gone quiet, so whatever is held back only to be shown whole may be let through."""

    def end(self) -> None:
        pass


class Hidden(OutputSink):
    """What a `secret` fence prints and nothing captures. If that is one word, it is worth masking."""

    def __init__(self) -> None:
        self._data = b""

    def feed(self, data: bytes) -> None:
        self._data += data[: credentials.LONGEST_WORD + 1 - len(self._data)]

    def word(self) -> str | None:
        return credentials.lone_word(self._data)


class Capture(OutputSink):
    """A value for the workflow: whole and unmasked.

    Output that is too large, or is not text, can be no value. The command goes on all the same, since the
    workflow may have no use for the value. Given `secrets` to mask it with, the end is then kept for people.
    """

    def __init__(self, secrets: Secrets | None = None) -> None:
        self._secrets = secrets
        self._data = bytearray()
        self.length = 0

    def feed(self, data: bytes) -> None:
        self.length += len(data)
        self._data += data
        if self.length > limits.VALUE_BYTES:
            del self._data[:-_HALF]

    def text(self) -> str:
        """Raises ValueError if the stream is no value. Its message continues a sentence that begins with
        "it"."""
        if self.length > limits.VALUE_BYTES:
            raise ValueError(
                f"is {self.length:,} bytes, and a value may be {limits.size(limits.VALUE_BYTES)}"
            )
        try:
            return self._data.decode()
        except UnicodeDecodeError as error:
            raise ValueError(f"is not UTF-8 text, from byte {error.start:,} on") from None

    def tail(self) -> str:
        """The masked end of the stream. Far more is masked than is kept, so that the cut splits no secret."""
        if self._secrets is None:
            return ""
        masked = self._secrets.mask(self._data[-_HALF:].decode(errors="surrogateescape"))
        return printed.split(masked[-_TAIL:].encode(errors="surrogateescape"))[0]


class Excerpt(OutputSink):
    """Keeps the beginning and the end of a stream."""

    def __init__(self, missed: int = 0) -> None:
        self._length = missed
        self._head = bytearray()
        self._tail = bytearray()

    def feed(self, data: bytes) -> None:
        room = _HALF - self._length if self._length == len(self._head) else 0
        self._length += len(data)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-_HALF]

    def kept(self) -> tuple[bytes, JsonObject | None]:
        """The bytes, and where some are left out, the sizes of the whole and of the two parts."""
        if self._length == len(self._head) + len(self._tail):
            return bytes(self._head + self._tail), None
        # Neither part keeps a piece of a character that the cut has split.
        head = _Decoder("surrogateescape").decode(self._head).encode(errors="surrogateescape")
        return _with_gap(head, bytes(self._tail), self._length)


class Log(Excerpt):
    """Output for people. It is masked before it goes anywhere, and is otherwise left as it was printed."""

    def __init__(
        self,
        secrets: Secrets,
        show: Callable[[bytes], None] | None = None,
        spool: Callable[[bytes], None] | None = None,
    ) -> None:
        super().__init__()
        self._decoder = _Decoder("surrogateescape")
        self._secrets = secrets
        self._mask = StreamMask(secrets)
        self._show = show
        self._spool = spool
        self._is_fed = False

    def feed(self, data: bytes) -> None:
        self._is_fed = True
        self._pass_on(self._mask.feed(self._decoder.decode(data)))

    def pause(self) -> None:
        self._pass_on(self._mask.pause())

    def end(self) -> None:
        if self._is_fed:
            self._pass_on(self._mask.feed(self._decoder.decode(b"", final=True)) + self._mask.end())

    def skip(self, count: int, context: bytes) -> None:
        """Leaves out `count` bytes and then the `context`, which may begin a secret that goes on after it."""
        self._decoder, self._mask = _Decoder("surrogateescape"), StreamMask(self._secrets)
        self._mask.feed(self._decoder.decode(context))
        self._pass_on(cut_notice(count + len(context)))

    def _pass_on(self, text: str) -> None:
        if not text:
            return
        exact = text.encode(errors="surrogateescape")
        super().feed(exact)
        if self._spool:
            self._spool(exact)
        if self._show:
            self._show(exact)


class LoggedCapture(Capture):
    """A value for the workflow that also goes to the logs, masked.

    It goes there after a short delay, so a quick command pays for neither the mask nor the spool: its log is
    the recorded value. Once a stream is too long to be a value, parts of it are left out of the log whenever
    it comes faster than it could be masked, so that logging does not hold the command up.
    """

    def __init__(self, secrets: Secrets, spool: Callable[[bytes], None] | None = None) -> None:
        super().__init__(secrets)
        self._known = len(secrets.learnt)
        """How many secrets were known when the stream began."""
        self._last_line = b""
        """It has not ended, and so has not been searched for credentials."""
        self._log = Log(secrets, spool=spool)
        self._unlogged = bytearray()
        self._skipped = 0
        """How many bytes before those have been left out."""
        self._due = time.monotonic() + _LOG_DELAY

    def feed(self, data: bytes) -> None:
        super().feed(data)
        self._unlogged += data
        if self.length > limits.VALUE_BYTES and len(self._unlogged) > 4 * _FLOOD_BYTES:
            self._drop_backlog()
        if time.monotonic() >= self._due:
            self._flush()

    def pause(self) -> None:
        self._flush()
        self._log.pause()

    def learn_rest(self) -> None:
        """The stream has ended, so its last line is whole."""
        self._flush()
        self._learn_from(b"\n")

    def finished_log(self) -> Excerpt:
        """The log of a stream that has ended and gives no value."""
        assert self._secrets is not None
        self._flush()
        if len(self._secrets.learnt) > self._known and self.length == len(self._data):
            # A credential may have gone to the spool before anything named it. The record must not keep it.
            self._log = Log(self._secrets)
            self._log.feed(bytes(self._data))
        self._log.end()
        return self._log

    def _drop_backlog(self) -> None:
        """Keeps the end of what is waiting, and logs the very start of the stream."""
        if len(self._unlogged) == self.length:
            self._learn_from(start := bytes(self._unlogged[:_FLOOD_BYTES]))
            self._log.feed(start)
            del self._unlogged[:_FLOOD_BYTES]
        self._skipped += len(self._unlogged) - _FLOOD_BYTES
        del self._unlogged[:-_FLOOD_BYTES]

    def _flush(self) -> None:
        if not self._unlogged:
            return
        data, self._unlogged = bytes(self._unlogged), bytearray()
        self._learn_from(data)
        if self._skipped:
            self._log.skip(self._skipped, data[: _FLOOD_BYTES // 2])
            data, self._skipped = data[_FLOOD_BYTES // 2 :], 0
        self._log.feed(data)
        self._due = time.monotonic() + _LOG_DELAY

    def _learn_from(self, data: bytes) -> None:
        """Sealing the value would mask the bare repetitions of a credential, so the log must too. The last
        line waits for its end, since it may hold only the start of one."""
        assert self._secrets is not None
        lines, _, last_line = (self._last_line + data).rpartition(b"\n")
        self._last_line = last_line[-_HALF:]
        self._secrets.learn_credentials(lines.decode(errors="replace"))


class LazyOutputs(dict[str, OutputSink]):
    """The outputs of one step, by stream. Each is made when its stream first prints."""

    __slots__ = "action", "make"
    action: Action
    make: Callable[[Action, str], OutputSink]

    def __missing__(self, stream: str) -> OutputSink:
        output = self[stream] = self.make(self.action, stream)
        return output


def cut_notice(missing: int) -> str:
    return f"\n[perdure: {missing:,} bytes of output are cut here]\n"


def _with_gap(head: bytes, tail: bytes, length: int) -> tuple[bytes, JsonObject]:
    tail = re.sub(rb"\A[\x80-\xbf]{1,3}", b"", tail)
    notice = cut_notice(length - len(head) - len(tail)).encode()
    return head + notice + tail, {"bytes": length, "head": len(head), "tail": len(tail)}


def result_members(outputs: Mapping[str, OutputSink], *, with_captures: bool) -> JsonObject:
    """The members of a result that hold a process's streams. Captured ones are values `with_captures`."""
    members: JsonObject = {"stdout": "", "stderr": ""}
    for stream in outputs:
        output = outputs[stream]
        if isinstance(output, Capture):
            is_value = with_captures and _put_value(members, stream, output)
            if isinstance(output, LoggedCapture) and not is_value:
                _learn_from_all(outputs)
                put_log(members, stream, output.finished_log())
        elif isinstance(output, Hidden) and with_captures and (word := output.word()):
            members[HIDDEN] = word
        elif isinstance(output, Excerpt):
            put_stream(members, stream, *output.kept())
    return members


def _learn_from_all(outputs: Mapping[str, OutputSink]) -> None:
    """One stream may name a credential that stands bare in the other."""
    for output in outputs.values():
        if isinstance(output, LoggedCapture):
            output.learn_rest()


def _put_value(members: JsonObject, stream: str, capture: Capture) -> bool:
    """Returns False, and notes the reason, if the stream cannot be a value."""
    try:
        members[stream] = capture.text()
    except ValueError as fault:
        why = f"The command's {stream} was not kept: it {fault}. {_REMEDY}"
        members.setdefault("unusable", {})[stream] = why
        members.setdefault("tails", {})[stream] = capture.tail()
        if capture.length > limits.VALUE_BYTES:
            members.setdefault("cut", {})[stream] = {"bytes": capture.length, "head": 0, "tail": 0}
        return False
    return True


def put_log(members: JsonObject, stream: str, log: Excerpt) -> None:
    """Adds the log of a captured stream that gave no value."""
    data, cut = log.kept()
    if data:
        put_stream(members.setdefault(printed.LOGGED, {}), stream, data, cut)


def put_stream(members: JsonObject, stream: str, data: bytes, cut: JsonObject | None) -> None:
    members[stream], undecoded = printed.split(data)
    for name, value in (("cut", cut), (printed.UNDECODED, undecoded)):
        if value:
            members.setdefault(name, {})[stream] = value


def shorten(members: JsonObject, stream: str, size: int) -> None:
    """Leaves a result only the last `size` bytes of a stream that is no value."""
    if len(data := printed.exact(members, stream)) > size:
        length = members.get("cut", {}).get(stream, {}).get("bytes", len(data))
        members.get(printed.UNDECODED, {}).pop(stream, None)
        put_stream(members, stream, *_with_gap(b"", data[-size:], length))
