"""Where a command's output goes, in bounded memory."""

import codecs
from collections.abc import Callable, Mapping

from perdure import limits
from perdure.definition.canonical import JsonObject
from perdure.secrets.masking import Secrets
from perdure.secrets.streams import StreamMask

_HALF = limits.RETAINED_BYTES // 2
_Decoder = codecs.getincrementaldecoder("utf-8")


class Output:
    """Drops what it is given."""

    overflowed = False

    def feed(self, data: bytes) -> None:
        pass

    def pause(self) -> None:
        pass

    def end(self) -> None:
        pass


class Capture(Output):
    """A value for the workflow: whole and unmasked."""

    def __init__(self) -> None:
        self.data = bytearray()

    def feed(self, data: bytes) -> None:
        self.overflowed = self.overflowed or len(self.data) + len(data) > limits.VALUE_BYTES
        if not self.overflowed:
            self.data += data


class Excerpt(Output):
    """The beginning and the end of a stream of UTF-8."""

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

    def kept(self) -> tuple[str, JsonObject | None]:
        """The text, and where some is left out, the sizes in bytes of the whole and of the two parts."""
        if self._length == len(self._head) + len(self._tail):
            return (self._head + self._tail).decode(errors="ignore"), None
        head, tail = self._head.decode(errors="ignore"), self._tail.decode(errors="ignore")
        cut = {"bytes": self._length, "head": len(head.encode()), "tail": len(tail.encode())}
        return head + cut_notice(cut["bytes"] - cut["head"] - cut["tail"]) + tail, cut


class Log(Excerpt):
    """Output for people. It is masked before it goes anywhere: to `show` as bytes, to `spool` as UTF-8."""

    def __init__(
        self,
        secrets: Secrets,
        show: Callable[[bytes], None] | None = None,
        spool: Callable[[bytes], None] | None = None,
    ) -> None:
        super().__init__()
        self._decoder = _Decoder("surrogateescape")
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

    def _pass_on(self, text: str) -> None:
        if not text:
            return
        exact = text.encode(errors="surrogateescape")
        valid = exact if exact.isascii() else exact.decode(errors="replace").encode()
        super().feed(valid)
        if self._spool:
            self._spool(valid)
        if self._show:
            self._show(exact)


def cut_notice(missing: int) -> str:
    return f"\n[perdure: {missing:,} bytes of output are cut here]\n"


def gathered(outputs: Mapping[str, Output], *, with_captures: bool) -> JsonObject:
    """The members of a result that hold a command's streams."""
    members: JsonObject = dict.fromkeys(outputs, "")
    for stream, output in outputs.items():
        if isinstance(output, Capture) and with_captures:
            members[stream] = output.data.decode(errors="replace")
        elif isinstance(output, Excerpt):
            members[stream], cut = output.kept()
            if cut:
                members.setdefault("cut", {})[stream] = cut
    return members
