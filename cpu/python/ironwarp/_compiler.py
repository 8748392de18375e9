"""Builds a `SourceModule`'s Rust, and keeps the result by its content."""

from __future__ import annotations

import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from . import _native
from ._kernels import CompileError

PTX, LIBRARY = "kernels.ptx", "kernels.library"

BUILD_SCRIPT = """fn main() -> Result<(), ironwarp_builder::CudaBuilderError> {{
    ironwarp_builder::CudaBuilder::new("kernels"){options}.copy_to("kernels.ptx").build().map(drop)
}}
"""


def cache_folder() -> Path:
    system = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(os.environ.get("IRONWARP_CACHE") or Path(system) / "ironwarp").absolute()


def _digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:24]


def _make_once(folder: Path, fill: Callable[[Path], None]) -> Path:
    """Makes a folder whole or not at all. Of two processes that try at once, one's is kept."""
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
            draft = Path(temporary) / "draft"
            draft.mkdir()
            fill(draft)
            try:
                draft.rename(folder)
            except OSError:
                if not folder.is_dir():
                    raise
    return folder


def _write_crates(project: Path, home: Path, name: str, source: str, dependencies: Mapping[str, str]) -> None:
    """A kernel crate, and a dynamic library of it whose build script makes the PTX. `home` is a new project."""
    template = (home / "Cargo.toml").read_text(encoding="utf-8")
    patches = template[template.index("[patch.crates-io]") : template.index("# Your own")]
    own = {"ironwarp-gpu": '"*"', "bytemuck": '{ version = "1", features = ["derive"] }', **dependencies}
    # Nothing goes before the source's first line, so that rustc's line numbers are the user's.
    start = "" if "#![no_std]" in source else "#![no_std] "
    files = {
        "Cargo.toml": f'[package]\nname = "module_{name}"\nedition = "2024"\n[lib]\ncrate-type = ["cdylib"]\n'
        '[dependencies]\nkernels = { path = "kernels", package = "kernels_' + name + '" }\n'
        'ironwarp-gpu = { version = "*", features = ["export"] }\n[build-dependencies]\nironwarp-builder = "*"\n'
        '[workspace]\nmembers = ["kernels"]\n[profile.release]\nstrip = true\n'
        + patches.replace('"vendor/', json.dumps(f"{home / 'vendor'}{os.sep}", ensure_ascii=False)[:-1]),
        # Each generation has its own instructions for tiles. Other kernels gain too little for three times the work.
        "build.rs": BUILD_SCRIPT.format(options=".every_arch()" if "tile::" in source else ""),
        "src/lib.rs": "extern crate kernels;\n",
        "kernels/Cargo.toml": f'[package]\nname = "kernels_{name}"\nedition = "2024"\n[dependencies]\n'
        + "".join(f"{json.dumps(crate)} = {line}\n" for crate, line in own.items()),
        "kernels/src/lib.rs": f"{start}{source}\n#[allow(unused_imports)]\nuse ironwarp_gpu::prelude::*;\n",
    }
    for path, text in files.items():
        (project / path).parent.mkdir(parents=True, exist_ok=True)
        (project / path).write_text(text, encoding="utf-8", newline="")
    for path in ["Cargo.lock", "rust-toolchain.toml"]:
        shutil.copy(home / path, project)


def _cargo(project: Path, target: Path) -> Path:
    """Builds the project, and returns its library."""
    cargo = shutil.which("cargo") or shutil.which("cargo", path=Path.home() / ".cargo/bin")
    if cargo is None:
        raise CompileError("a SourceModule that is not cached needs Rust: install it from https://rustup.rs")
    command = [cargo, "build", "--release", "--message-format=json-render-diagnostics", f"--target-dir={target}"]
    environment = {"IRONWARP_BUILD_DIR": str(target / "ptx"), **os.environ}
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, encoding="utf-8", check=False)
    if done.returncode != 0:
        raise CompileError(done.stderr[max(done.stderr.find("error"), 0) :].strip())
    messages = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    return next(Path(one["filenames"][0]) for one in messages if one.get("target", {}).get("kind") == ["cdylib"])


def compiled(source: str, dependencies: Mapping[str, str]) -> Path:
    """The folder with the module's PTX and library."""
    build = _digest(_native.VERSION, _native.source_digest(), sys.platform, platform.machine())
    name = _digest(build, source, sorted(dependencies.items()), os.environ.get("IRONWARP_LINE_INFO"))

    def fill(folder: Path) -> None:
        home = _make_once(cache_folder() / "sources" / build, _native.write_project)
        with tempfile.TemporaryDirectory() as project:
            _write_crates(Path(project), home, name, source, dependencies)
            shutil.copy(_cargo(Path(project), cache_folder() / "target"), folder / LIBRARY)
            shutil.copy(Path(project) / PTX, folder)

    return _make_once(cache_folder() / "modules" / name, fill)
