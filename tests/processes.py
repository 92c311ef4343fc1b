"""Questions about a process that may end, or be a zombie, at any moment."""

import psutil


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def read_command(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []
