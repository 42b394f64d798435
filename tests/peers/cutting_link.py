"""Carries a command's standard I/O, and cuts it in the middle of a line.

Usage: cutting_link.py CUTS PATTERN COMMAND... While the file CUTS has lines, it takes one away and ends half way
through the first line from the command that matches PATTERN.
"""

import re
import subprocess
import sys
from pathlib import Path

cuts, pattern = Path(sys.argv[1]), re.compile(sys.argv[2].encode())
command = subprocess.Popen(sys.argv[3:], stdout=subprocess.PIPE)
for line in command.stdout:
    left = cuts.read_text().splitlines()
    if left and pattern.search(line):
        cuts.write_text("".join(f"{each}\n" for each in left[1:]))
        sys.stdout.buffer.write(line[: len(line) // 2])
        command.kill()
        break
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()
