"""What the files of a result are called."""

REPORT = "report.txt"
SCRIPT = "run.sh"
PTX = "reduced.ptx"
DRIVER_PROGRAM = "reproduce.c"
MANIFEST = "result.json"
