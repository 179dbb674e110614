"""How each library is built. Only a new source, recipe or toolchain builds it again."""

import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from distribution import sources
from distribution.hosts import Host
from distribution.tools import (
    CACHE,
    ROOT,
    cached,
    cmake_build,
    cmake_code,
    digest,
    run,
    say,
    toolchain_key,
)

# Beast, and the parts of Boost that it includes.
BOOST_PARTS = """
align asio assert beast config container_hash core describe intrusive io move mp11 optional predef
smart_ptr static_string system throw_exception type_traits utility winapi
"""


@dataclass(frozen=True)
class Library:
    name: str
    licence: str
    options: list[str] = field(default_factory=list)
    needs: tuple[str, ...] = ()
    # The folder of its CMakeLists.txt: in its source, or an absolute path to one of ours.
    project: Path = Path()
    # If set, nothing is compiled, and the folders of its source that match this are installed.
    headers: str | None = None
    members: tuple[str, ...] = ()
    patches: tuple[sources.Patch, ...] = ()

    def source(self) -> Path:
        return sources.unpack(self.name, self.members, self.patches)


def on(names: str, prefix: str = "") -> list[str]:
    return [f"{prefix}{name}=ON" for name in names.split()]


def off(names: str, prefix: str = "") -> list[str]:
    return [f"{prefix}{name}=OFF" for name in names.split()]


def curl(host: Host) -> Library:
    # On macOS the system's libcurl is loaded, as it knows the keychain.
    if host.system == "macos":
        return Library("curl", "COPYING", headers="include")
    options = [
        "CURL_ZLIB=ON",
        *on("DICT FILE FTP GOPHER IMAP IPFS LDAP MQTT POP3 RTSP SMTP TELNET TFTP", "CURL_DISABLE_"),
        *on("ALTSVC AWS COOKIES DOH HSTS WEBSOCKETS", "CURL_DISABLE_"),
        *off("CURL_EXE EXAMPLES LIBCURL_DOCS MISC_DOCS TESTING", "BUILD_"),
        *off("BROTLI ZSTD USE_LIBPSL USE_LIBSSH2 USE_PKGCONFIG USE_CMAKECONFIG", "CURL_"),
        *off("USE_LIBIDN2 USE_NGHTTP2 ENABLE_CURL_MANUAL PICKY_COMPILER"),
    ]
    if host.system == "linux":
        # symship looks for the trust store when it runs.
        options += ["CURL_USE_MBEDTLS=ON", "CURL_CA_BUNDLE=none", "CURL_CA_PATH=none"]
        return Library("curl", "COPYING", options, ("zlib", "mbedtls"))
    # Schannel's own check of certificates does nothing under Wine, so no test could see it work.
    # With this, curl asks Windows for the chain of trust and judges it, as it does with a CA file.
    manual = "backend->use_manual_cred_validation = "
    patch = ("lib/vtls/schannel.c", manual + "FALSE;", manual + "TRUE;")
    options += on("CURL_USE_SCHANNEL ENABLE_UNICODE")
    return Library("curl", "COPYING", options, ("zlib",), patches=(patch,))


def libraries(host: Host) -> list[Library]:
    """Each comes after those that it needs."""
    llvm_folders = ("include", "lib/BinaryFormat", "lib/Demangle", "lib/Object", "lib/Support")
    everywhere = [
        Library(
            "boost",
            "LICENSE_1_0.txt",
            headers="libs/*/include",
            members=("LICENSE_1_0.txt", *(f"libs/{part}/include" for part in BOOST_PARTS.split())),
        ),
        Library("cli11", "LICENSE", headers="include"),
        Library("nlohmann-json", "LICENSE.MIT", headers="include"),
        Library("fmt", "LICENSE", off("DOC TEST", "FMT_")),
        Library("bzip2", "LICENSE", ["SOURCE={source}"], project=ROOT / "cmake/libraries/bzip2"),
        Library(
            "zlib",
            "LICENSE",
            off("SHARED TESTING", "ZLIB_BUILD_"),
            patches=(
                # Debian removes this folder and the RFCs.
                *(("CMakeLists.txt", f"doc/rfc{number}.txt", "") for number in (1950, 1951, 1952)),
                ("CMakeLists.txt", "add_subdirectory(contrib)", ""),
                # On Windows it would take a name that CMake does not look for.
                ("CMakeLists.txt", 'set(zlib_static_suffix "s")', ""),
            ),
        ),
        Library(
            "libdeflate",
            "COPYING",
            off("BUILD_GZIP BUILD_SHARED_LIB", "LIBDEFLATE_"),
        ),
        Library("isa-l", "LICENSE", ["SOURCE={source}"], project=ROOT / "cmake/libraries/isa-l"),
        Library(
            "zstd",
            "LICENSE",
            ["ZSTD_MULTITHREAD_SUPPORT=ON", "ZSTD_LEGACY_SUPPORT=OFF"]
            + off("DICTBUILDER PROGRAMS SHARED TESTS", "ZSTD_BUILD_"),
            project=Path("build/cmake"),
        ),
        Library(
            "xz",
            "COPYING.0BSD",
            off("BUILD_TESTING XZ_DOC XZ_NLS") + off("LZMADEC LZMAINFO XZ XZDEC", "XZ_TOOL_"),
        ),
        Library(
            "libzip",
            "LICENSE",
            off("BZIP2 COMMONCRYPTO GNUTLS LZMA MBEDTLS OPENSSL WINDOWS_CRYPTO ZSTD", "ENABLE_")
            + off("DOC EXAMPLES OSSFUZZ REGRESS TOOLS", "BUILD_"),
            ("zlib",),
        ),
        Library(
            "libarchive",
            "COPYING",
            off("ACL CAT CNG CPIO EXPAT ICONV LIBB2 LIBXML2 LZ4 OPENSSL", "ENABLE_")
            + off("PCRE2POSIX PCREPOSIX TAR TEST UNZIP WERROR WIN32_XMLLITE XATTR", "ENABLE_")
            + ["POSIX_REGEX_LIB=NONE"],
            ("bzip2", "xz", "zlib", "zstd"),
            # For encrypted zips it would use CommonCrypto, whose headers only Apple's SDK has.
            patches=tuple(
                (f"libarchive/archive_{part}_private.h", "#ifdef __APPLE__", "#if 0")
                for part in ("cryptor", "hmac")
                if host.system == "macos"
            ),
        ),
        Library(
            "llvm",
            "llvm/LICENSE.TXT",
            ["LLVM_SOURCE={source}/llvm", "LLVM_VERSION={version}"],
            project=ROOT / "cmake/libraries/llvm",
            members=tuple(f"llvm/{member}" for member in (*llvm_folders, "LICENSE.TXT")),
        ),
    ]
    linux = [
        Library(
            "mbedtls",
            "LICENSE",
            off("ENABLE_PROGRAMS ENABLE_TESTING GEN_FILES MBEDTLS_FATAL_WARNINGS"),
            patches=(
                # Requests run on several threads, and TLS 1.3 keeps its keys in one table for all.
                *(
                    ("include/mbedtls/mbedtls_config.h", f"//#define {name}\n", f"#define {name}\n")
                    for name in ("MBEDTLS_THREADING_C", "MBEDTLS_THREADING_PTHREAD")
                ),
                # With musl it would read /dev/random, which may be absent or block.
                ("library/entropy_poll.c", " && defined(__GLIBC__)", ""),
            ),
        ),
        # musl's allocator has one lock for all threads. `new` stays libc++'s, which can throw.
        Library(
            "mimalloc",
            "LICENSE",
            on("INSTALL_TOPLEVEL LIBC_MUSL NO_OPT_ARCH NO_USE_CXX", "MI_")
            + off("BUILD_SHARED BUILD_TESTS OVERRIDE_CXX", "MI_"),
        ),
    ]
    return [*everywhere, *(linux if host.system == "linux" else []), curl(host)]


def install(library: Library, host: Host, needs: list[Path]) -> Path:
    pin = sources.pinned()[library.name]
    ours = library.project.is_absolute()
    project = cmake_code(library.project / "CMakeLists.txt") if ours else str(library.project)
    needed = [folder.name for folder in needs]
    recipe = (library.options, project, library.headers, library.patches, needed)
    prefix = CACHE / host.name / f"{library.name}-{digest(pin.sha256, recipe, toolchain_key(host))}"

    def make() -> None:
        source = library.source()
        if library.headers:
            for folder in source.glob(library.headers):
                shutil.copytree(folder, prefix / "include", dirs_exist_ok=True)
            return
        say(f"Building {library.name} {pin.version} for {host.name}")
        options = [option.format(source=source, version=pin.version) for option in library.options]
        options += [f"CMAKE_INSTALL_PREFIX={prefix}", "CMAKE_INSTALL_LIBDIR=lib"]
        options += ["BUILD_SHARED_LIBS=OFF"]
        with tempfile.TemporaryDirectory() as build:
            cmake_build(host, source / library.project, Path(build), needs, options)
            run("cmake", "--install", build)

    return cached(prefix, make)


def build_libraries(host: Host) -> list[Path]:
    """Returns the folders that they are installed in."""
    prefixes: dict[str, Path] = {}
    for library in libraries(host):
        prefixes[library.name] = install(library, host, [prefixes[n] for n in library.needs])
    return list(prefixes.values())
