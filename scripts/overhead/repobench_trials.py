"""Prints the seconds that each of some RepoBench trials takes. It runs in the peers' Python."""

import asyncio
import json
import shlex
import sys
import time
from pathlib import Path

from repobench.config import ExecutionConfig, ProjectConfig
from repobench.core.types import ExecutionTarget, TaskMetadata, TrialOutcome
from repobench.execution.runner import TrialExecutor
from repobench.execution.workspace import WorkspaceManager
from repobench.tasks.package import write_package


async def main() -> None:
    order, folder = json.loads(sys.argv[1]), Path.cwd()
    task = write_package(
        folder / "task",
        base_tar=folder / "base.tar",
        instruction="Fix answer.py.",
        gold_patch="",
        verifier_patch=order["hidden"],
        metadata=TaskMetadata(task_id="task", base_sha="0" * 40, gold_sha="1" * 40),
    )
    executor = TrialExecutor(
        workspaces=WorkspaceManager(folder / "workspaces"),
        execution_cfg=ExecutionConfig(),
        project_cfg=ProjectConfig(test_command=shlex.join(["sh", "-c", order["test"]])),
        artifacts_dir=folder / "artifacts",
    )
    agent = ExecutionTarget(id="instant", harness="command", command=["sh", "-c", order["agent"]])
    times = []
    for _ in range(order["trials"]):
        started = time.perf_counter()
        result = await executor.execute(task, agent)
        times.append(time.perf_counter() - started)
        if result.outcome != TrialOutcome.SOLVED:
            sys.exit(f"RepoBench says {result.outcome}: {result.error}")
    print(json.dumps(times))


asyncio.run(main())
