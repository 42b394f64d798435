"""An environment for Harbor that needs no Docker: a folder with BusyBox in it, and namespaces of its own.

It is barer than any task's image. It has no bash, git, curl, certificates, users or HOME, and its first process
reaps no others. It shares this machine's loopback, where the scripted model is.
"""

import asyncio
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import override

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities

BINARIES = Path(os.environ["TILLER_BIN_DIR"])
# `TILLER_STATIC` names a static build to test in place of the usual one.
TILLER = Path(os.environ.get("TILLER_STATIC", BINARIES / "tiller"))
IS_ROOT = os.geteuid() == 0
# Every command, with its variables, as Docker would have them on a command line.
COMMANDS: list[str] = []


def program(name: str) -> str:
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    assert found, f"{name} is not installed"
    return found


class Container(BaseEnvironment):
    root: Path
    first_process: asyncio.subprocess.Process

    @staticmethod
    @override
    def type() -> str:
        return "busybox"

    @property
    @override
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities()

    @override
    def _validate_definition(self) -> None:
        pass

    @override
    async def start(self, force_build: bool) -> None:
        self.root = Path(tempfile.mkdtemp(prefix="tiller-container-"))
        self.root.chmod(0o755)
        for folder in ["bin", "dev", "proc", "tmp", "app", "logs/agent", "logs/verifier", "logs/artifacts"]:
            (self.root / folder).mkdir(parents=True)
            (self.root / folder).chmod(0o777)
        shutil.copy(program("busybox"), self.root / "bin")
        for name in set(subprocess.check_output([program("busybox"), "--list"], text=True).split()) - {"busybox"}:
            (self.root / "bin" / name).symlink_to("busybox")
        libraries = subprocess.run(["ldd", TILLER], capture_output=True, text=True).stdout
        for library in re.findall(r"(/\S+) \(0x", libraries):
            await self.upload_file(library, library)

        mount = "mount -t proc proc proc && mount --rbind /dev dev && echo ready && exec cat"
        namespaces = ["--mount", "--pid", "--fork", "--kill-child"] + ([] if IS_ROOT else ["--map-root-user"])
        self.first_process = await asyncio.create_subprocess_exec(
            *["unshare", *namespaces, "sh", "-c", mount],
            cwd=self.root,
            env={"PATH": os.environ["PATH"]},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self.first_process.stdout and await self.first_process.stdout.readline() == b"ready\n"

    @override
    async def stop(self, delete: bool) -> None:
        await self.first_process.communicate(b"")
        shutil.rmtree(self.root)

    @override
    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        variables = self._merge_env(env) or {}
        COMMANDS.append(f"{variables} {command}")
        namespaces = f"/proc/{self.first_process.pid}/ns"
        enter = [program("nsenter"), f"--mount={namespaces}/mnt", f"--pid={namespaces}/pid_for_children"]
        enter += [] if IS_ROOT else [f"--user={namespaces}/user", "--preserve-credentials"]
        user = self._resolve_user(user)
        enter += [program("chroot")] + ([] if user in (None, "root") else [f"--userspec={user}:{user}"])
        line = f"cd {shlex.quote(cwd or self.task_env_config.workdir or '/app')} || exit\n{command}"
        # As with `docker exec`, the command goes on if nobody waits for it any more.
        process = await asyncio.create_subprocess_exec(
            *enter,
            *[str(self.root), "/bin/sh", "-c", line],
            env={"PATH": "/bin", **variables},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        output, _ = await process.communicate()
        return ExecResult(stdout=output.decode(), return_code=await process.wait())

    def _inside(self, path: str) -> Path:
        return self.root / path.lstrip("/")

    @override
    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        self._inside(target_path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source_path, self._inside(target_path))

    @override
    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        mode = self._inside(target_dir).stat().st_mode if self._inside(target_dir).exists() else 0o755
        shutil.copytree(source_dir, self._inside(target_dir), dirs_exist_ok=True).chmod(mode)

    @override
    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self._inside(source_path), target_path)

    @override
    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._inside(source_dir), target_dir, dirs_exist_ok=True)
