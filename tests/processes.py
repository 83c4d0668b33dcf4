"""Watches the processes that a test has caused, by their ids."""

import asyncio

import psutil


async def eventually(condition):
    """Polls for what sends no signal: a file that a command writes, or the end of another's child."""
    async with asyncio.timeout(60):
        while not (found := condition()):
            await asyncio.sleep(0.01)
    return found


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def gone(*processes):
    await eventually(lambda: not any(map(is_running, processes)))


async def process_in(pid_file):
    """The process whose id a command writes to `pid_file`."""
    return psutil.Process(int(await eventually(lambda: pid_file.exists() and pid_file.read_text().strip())))


def working_in(folder):
    """The processes whose current directory is `folder`, as that of every agent and check is."""
    return [process for process in psutil.process_iter(["cwd"]) if process.info["cwd"] == str(folder)]
