"""The long run of the fault harness: `python -m tests.faults.soak`."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from math import ceil

import click
import uvloop

from tests.faults import harness
from tests.faults.faults import FAULTS
from tests.faults.ledger import Promise
from tests.faults.wrapper import SAFEGUARDS

_EXAMPLES = 5


def _run(plan):
    return uvloop.run(harness.run(plan, partial(click.echo, err=True)))


def _print(engine, report):
    click.echo(f"\n{engine}")
    for name, figure in report.figures.items():
        click.echo(f"  {name:<34}{figure:>10,}")
    click.echo(f"\n  {'fault':<34}{'times':>10}  most seconds from its start to a write on every node")
    for name, times in sorted(report.faults.items()):
        click.echo(f"  {name:<34}{times:>10}  {report.recoveries[name]:.1f}")
    click.echo()
    was_checked = "events" in report.figures
    for promise in Promise:
        evidence = report.breaches.get(promise, [])
        verdict = f"BROKEN {len(evidence):,} times" if evidence else "held" if was_checked else "not checked"
        click.echo(f"  {promise}: {verdict}")
        for line in evidence[:_EXAMPLES]:
            click.echo(f"    {line}")


@click.command(context_settings={"show_default": True})
@click.option("--engine", "engines", type=click.Choice(FAULTS), multiple=True, default=list(FAULTS))
@click.option("--seed", default=1, help="Decides the faults and the agents' choices, but not their timing.")
@click.option("--faults", type=click.IntRange(0), default=200, help="In all, shared among the engines.")
@click.option("--commands", type=click.IntRange(1), default=500_000, help="At least so many, in all.")
@click.option("--agents", type=click.IntRange(2), default=64, help="For each engine.")
@click.option("--nodes", type=click.IntRange(2), help="For each engine.  [default: 1 on SQLite, 2 on PostgreSQL]")
@click.option("--without", type=click.Choice(SAFEGUARDS), help="Take this out of the servers, to see the run fail.")
def soak(engines, seed, faults, commands, agents, nodes, without):
    """Load a board of each engine, side by side, break it again and again, and check that nothing was lost."""
    shares = (ceil(faults / len(engines)), ceil(commands / len(engines)))
    plans = [
        harness.Plan(engine, seed, FAULTS[engine], *shares, agents, nodes, moment=1, durable=True, without=without)
        for engine in engines
    ]
    with ProcessPoolExecutor(len(plans), multiprocessing.get_context("spawn")) as pool:
        reports = list(pool.map(_run, plans))
    for engine, report in zip(engines, reports, strict=True):
        _print(engine, report)
    faults, commands = (sum(report.figures.get(name, 0) for report in reports) for name in ("faults", "commands"))
    failed = any(report.breaches for report in reports)
    click.echo(f"\n{'FAILED' if failed else 'Passed'}: seed {seed}, {faults:,} faults, {commands:,} commands.")
    sys.exit(failed)


if __name__ == "__main__":
    soak()
