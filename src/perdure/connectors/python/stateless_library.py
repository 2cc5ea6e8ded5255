"""The parts of the standard library that an action may use without spoiling its process for the next one.

A member belongs here only if using it changes nothing in the process, and if none of its public attributes
leads to a module or to a shared object that a method can change. A test checks the second condition. Caches
that give the same answers when they are full as when they are empty do not count as a change.
"""

import builtins

_EXCEPTIONS = " ".join(
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, BaseException)
)
_COLLECTION_TYPES = """
    Callable Collection Generator Hashable Iterable Iterator Mapping MutableMapping Sequence Set
"""

_MEMBERS = {
    "__future__": "annotations",
    "base64": "b32decode b32encode b64decode b64encode urlsafe_b64decode urlsafe_b64encode",
    "bisect": "bisect bisect_left bisect_right insort",
    "builtins": f"""
        abs all any ascii bin bool bytearray bytes callable chr classmethod complex dict dir divmod
        enumerate filter float format frozenset hasattr hash hex id input int isinstance issubclass iter len
        list map max memoryview min next object oct open ord pow print property range repr reversed round
        set slice sorted staticmethod str sum super tuple zip Ellipsis NotImplemented {_EXCEPTIONS}
    """,
    "collections": "ChainMap Counter OrderedDict defaultdict deque namedtuple",
    "collections.abc": _COLLECTION_TYPES,
    "contextlib": "ExitStack closing contextmanager nullcontext suppress",
    "copy": "copy deepcopy",
    "csv": "DictReader DictWriter Error QUOTE_ALL QUOTE_MINIMAL QUOTE_NONE QUOTE_NONNUMERIC reader writer",
    "dataclasses": "asdict astuple field fields is_dataclass replace",
    "datetime": "UTC date datetime time timedelta timezone",
    "decimal": """
        Decimal InvalidOperation ROUND_CEILING ROUND_DOWN ROUND_FLOOR ROUND_HALF_EVEN ROUND_HALF_UP ROUND_UP
    """,
    "difflib": "get_close_matches unified_diff",
    "fnmatch": "filter fnmatch fnmatchcase",
    "fractions": "Fraction",
    "functools": "cache cmp_to_key lru_cache partial reduce",
    "glob": "escape glob iglob",
    "gzip": "compress decompress open",
    "hashlib": "blake2b blake2s file_digest md5 pbkdf2_hmac sha1 sha224 sha256 sha384 sha3_256 sha512",
    "heapq": "heapify heappop heappush merge nlargest nsmallest",
    "hmac": "compare_digest digest new",
    "html": "escape unescape",
    "io": "BytesIO StringIO",
    "itertools": """
        accumulate batched chain combinations compress count cycle dropwhile filterfalse groupby islice
        pairwise permutations product repeat starmap takewhile tee zip_longest
    """,
    "json": "JSONDecodeError dump dumps load loads",
    "math": """
        acos asin atan atan2 ceil comb copysign cos degrees dist e exp fabs factorial floor fmod fsum gcd
        hypot inf isclose isfinite isinf isnan isqrt lcm log log10 log2 nan perm pi pow prod radians sin
        sqrt tan tanh tau trunc
    """,
    "operator": "add itemgetter mul neg sub truediv",
    "os": """
        PathLike chmod cpu_count fspath fsync getcwd getenv linesep listdir makedirs mkdir pathsep readlink
        remove rename replace rmdir scandir sep stat symlink unlink urandom utime walk
    """,
    "os.environ": "copy get items keys",
    "os.path": """
        abspath basename commonpath dirname exists expanduser expandvars getmtime getsize isabs isdir isfile
        islink join normpath realpath relpath samefile sep split splitext
    """,
    "pathlib": "Path PurePath PurePosixPath",
    "perdure.plugins": "ActionError Call Connector",
    # The shared generator is seeded by chance, and stays so, since `seed` and `setstate` are not listed.
    "random": "Random choice choices randint random randrange sample shuffle uniform",
    "re": """
        A ASCII DOTALL I IGNORECASE M MULTILINE Match Pattern S VERBOSE X compile error escape findall
        finditer fullmatch match search split sub subn
    """,
    "shlex": "join quote split",
    "shutil": "copy copy2 copyfile copyfileobj copytree move rmtree",
    "statistics": "StatisticsError fmean mean median mode pstdev pvariance quantiles stdev variance",
    "string": """
        Template ascii_letters ascii_lowercase ascii_uppercase capwords digits hexdigits punctuation
        whitespace
    """,
    "struct": "calcsize pack unpack",
    "sys": "exit maxsize platform version version_info",
    "sys.stderr": "flush write",
    "sys.stdout": "flush write",
    "textwrap": "dedent fill indent shorten wrap",
    "time": "gmtime localtime mktime monotonic perf_counter sleep strftime strptime time time_ns",
    "tomllib": "TOMLDecodeError load loads",
    "typing": f"""
        Any ClassVar Dict Final List Literal NamedTuple NoReturn NotRequired Optional Self TYPE_CHECKING
        Tuple TypeAlias TypeVar TypedDict Union cast {_COLLECTION_TYPES}
    """,
    "unicodedata": "category combining normalize",
    "urllib.parse": """
        parse_qs parse_qsl quote quote_plus unquote urlencode urljoin urlparse urlsplit urlunsplit
    """,
    "uuid": "NAMESPACE_DNS NAMESPACE_URL UUID uuid4 uuid5",
    "zlib": "compress crc32 decompress",
}

MEMBERS = frozenset(f"{owner}.{name}" for owner, names in _MEMBERS.items() for name in names.split())
"""The full names of what may be used freely."""

_WRITERS = ("builtins.print", "file"), ("csv.DictWriter", 0), ("csv.writer", 0), ("json.dump", 1)
LENT_TO: dict[str, tuple[tuple[str, str | int], ...]] = {
    "os.environ": (("builtins.dict", 0), ("builtins.len", 0), ("builtins.list", 0), ("builtins.sorted", 0)),
    "sys.stderr": _WRITERS,
    "sys.stdout": _WRITERS,
}
"""Shared objects that can be changed, and the parameters that may be given them, by name or position."""


def is_listed(name: str) -> bool:
    """Whether a full name is that of a listed member, or of an attribute of one."""
    while name and name not in MEMBERS:
        name = name.rpartition(".")[0]
    return bool(name)


def may_be_preloaded(module: str) -> bool:
    """Whether a module is listed, or is one that listed members import on first use."""
    return module in _MEMBERS or module == "_strptime" or module.startswith("encodings.")
