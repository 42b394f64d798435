"""Mounts a folder that ignores letter case and keeps it, as those of macOS and Windows do.

Usage: folder_ignoring_case.py STORE MOUNT. It prints a line once it is mounted, and unmounts when its input ends.
"""

import os
import subprocess
import sys
import threading

import fusepy

STORE, MOUNT = sys.argv[1:]
STATUS = "st_ino st_mode st_nlink st_uid st_gid st_size".split()


def stored(path):
    found = STORE
    for name in filter(None, path.split("/")):
        listed = os.listdir(found) if os.path.isdir(found) else []
        found = os.path.join(found, next((other for other in listed if other.lower() == name.lower()), name))
    return found


class Folder(fusepy.Operations):
    use_ns = True

    def init(self, _):
        print("mounted", flush=True)

    def getattr(self, path, file=None):
        status = os.lstat(stored(path))
        times = {name: getattr(status, f"{name}_ns") for name in ["st_atime", "st_mtime", "st_ctime"]}
        return {name: getattr(status, name) for name in STATUS} | times

    def rename(self, old, new):
        source, target = stored(old), stored(new)
        if source == target:
            target = os.path.join(os.path.dirname(target), os.path.basename(new))
        os.rename(source, target)

    def readdir(self, path, _):
        return [".", "..", *os.listdir(stored(path))]

    def statfs(self, _):
        room = os.statvfs(STORE)
        return {name: getattr(room, name) for name in dir(room) if name.startswith("f_") and name != "f_fsid"}

    def create(self, path, mode):
        return os.open(stored(path), os.O_RDWR | os.O_CREAT, mode)

    def open(self, path, flags):
        return os.open(stored(path), flags)

    def read(self, _, size, offset, file):
        return os.pread(file, size, offset)

    def write(self, _, data, offset, file):
        return os.pwrite(file, data, offset)

    def release(self, _, file):
        os.close(file)

    def truncate(self, path, size, _=None):
        os.truncate(stored(path), size)

    def mkdir(self, path, mode):
        os.mkdir(stored(path), mode)

    def rmdir(self, path):
        os.rmdir(stored(path))

    def unlink(self, path):
        os.unlink(stored(path))

    def chmod(self, path, mode):
        os.chmod(stored(path), mode)

    def chown(self, path, user, group):
        os.lchown(stored(path), user, group)

    def utimens(self, path, times):
        os.utime(stored(path), ns=times)


def unmount_at_end_of_input():
    sys.stdin.read()
    subprocess.run(["fusermount", "-uz", MOUNT], check=False)
    os._exit(0)


threading.Thread(target=unmount_at_end_of_input, daemon=True).start()
caches = {"attr_timeout": 0, "entry_timeout": 0, "negative_timeout": 0}
fusepy.FUSE(Folder(), MOUNT, foreground=True, nothreads=True, use_ino=True, hard_remove=True, **caches)
