"""Runs a program as some containers do: under a seccomp filter that has the one listener a process can have."""

import ctypes
import platform
import struct
import subprocess
import sys

SECCOMP = {"x86_64": 317, "aarch64": 277}[platform.machine()]
PR_SET_NO_NEW_PRIVS, SET_MODE_FILTER, NEW_LISTENER = 38, 1, 8
RETURN, ALLOW = 0x06, 0x7FFF0000

libc = ctypes.CDLL(None, use_errno=True)
instruction = ctypes.create_string_buffer(struct.pack("HBBI", RETURN, 0, 0, ALLOW))
program = ctypes.create_string_buffer(struct.pack("HP", 1, ctypes.addressof(instruction)))
libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
if libc.syscall(SECCOMP, SET_MODE_FILTER, NEW_LISTENER, program) < 0:
    sys.exit(f"no listener: error {ctypes.get_errno()}")
sys.exit(subprocess.call(sys.argv[1:]))
