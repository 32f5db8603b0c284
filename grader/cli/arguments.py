"""The commands' arguments. Each is stored under the name that the Python function takes."""

import argparse
import csv
from importlib.metadata import version


class _Known(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, text: object, _: object = None
    ) -> None:
        name, _, value = str(text).partition("=")
        try:
            options.known = (options.known or {}) | {name.strip(): float(value)}
        except ValueError:
            parser.error("write --known as NAME=NUMBER, such as sigma=2")


class _Column(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, options: argparse.Namespace, text: object, _: object = None
    ) -> None:
        name, _, titles = (part.strip() for part in str(text).partition("="))
        if not (name and titles):
            parser.error("write --column as NAME=TITLE, such as y=survived or X=age,fare")
        chosen = options.column or {}
        listed = next(csv.reader(titles.splitlines(), skipinitialspace=True))
        options.column = chosen | {name: chosen.get(name, []) + listed}


def parser() -> argparse.ArgumentParser:
    top = argparse.ArgumentParser(prog="grader", description="Generate and grade maximum-likelihood exams.")
    top.add_argument("--version", action="version", version=f"mle-grader {version('mle-grader')}")
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, does: str, folder: bool = False, runs_code: bool = False) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=does, description=f"{does[0].upper()}{does[1:]}.")
        sub.add_argument("--verbose", "-v", action="store_true", help="log each step to standard error")
        if folder:
            sub.add_argument("directory", metavar="DIR", help="the exam folder")
        if runs_code:
            warning = "run student code unconfined, so that it can read the keys and change your files"
            sub.add_argument("--no-sandbox", dest="sandbox", action="store_false", help=warning)
        return sub

    sub = command("demo", "make the midterm and grade a synthetic class", runs_code=True)
    sub.add_argument("directory", metavar="DIR", nargs="?", default="demo-exam", help="default: demo-exam")
    sub.set_defaults(progress=True)

    sub = command("init", "make a new exam folder", folder=True)
    sub.add_argument("--seed", metavar="TEXT", help="fix the secret; whoever knows it can work out every key")
    sub.add_argument("--example", metavar="NAME", help="start from a whole, commented exam: midterm or final")
    sub.add_argument("--from", dest="from_", metavar="OLD", help="reuse this exam, with a new secret")

    sub = command("problems", "list the problem bank")
    sub.add_argument("directory", metavar="DIR", nargs="?", help="also list this exam's own problems")

    sub = command("preview", "show a synthetic student's sheet and solution while you edit", folder=True)
    sub.add_argument("question", metavar="QUESTION", nargs="?", help="show only this one")
    sub.add_argument("--port", type=int, default=0, help="default: any free port")

    sub = command("generate", "write a sheet and a solution for every student", folder=True)
    sub.add_argument("--format", default="ipynb", metavar="LIST", help="any of ipynb,html,pdf; default: ipynb")
    sub.add_argument("--shared", action="store_true", help="write one notebook for the whole class")
    sub.add_argument(
        "--reissue", action="append", default=[], metavar="QUESTION", help="draw this question's data anew"
    )
    sub.set_defaults(progress=True)

    sub = command("fit", "run the reference solver on a table")
    sub.add_argument("problem", metavar="PROBLEM")
    sub.add_argument("file", metavar="FILE", help="CSV or xlsx, with the column x, or y and the predictors")
    sub.add_argument("--json", action="store_true", help="print JSON")
    sub.add_argument("--known", action=_Known, metavar="NAME=NUMBER", help="change a known value, such as sigma=2")
    choice = "use these columns of the file, such as y=survived or X=age,fare, and leave out rows with a gap"
    sub.add_argument("--column", action=_Column, metavar="NAME=TITLES", help=choice)
    sub.add_argument("--predictors", type=int, metavar="K", help="the number of cosines in fourier_regression")
    sub.add_argument("--l2", type=float, metavar="NUMBER", help="penalise by this times half the sum of squared slopes")
    sub.add_argument("--exam", metavar="DIR", help="also look among this exam's own problems")

    sub = command("grade", "run new submissions, score all, and write results/", folder=True, runs_code=True)
    sub.add_argument("paths", metavar="PATH", nargs="*", help="notebooks, folders or zips beside those in submissions/")
    sub.add_argument("--jobs", "-j", type=int, metavar="N", help="notebooks at a time; default: all cores")
    sub.add_argument("--cluster", metavar="ADDRESS", help="run the notebooks on this Dask scheduler")
    sub.add_argument("--no-compile", dest="compile", action="store_false", help="run every loop as written")
    sub.set_defaults(progress=True)

    sub = command("review", "serve the page for flags, written answers and overrides", folder=True, runs_code=True)
    sub.add_argument("--as", dest="marker", metavar="NAME", help="the name in the log; default: your login")
    sub.add_argument("--port", type=int, default=0, help="default: any free port")

    sub = command("serve", "give each student and TA a link to the exam", folder=True, runs_code=True)
    sub.add_argument("--host", default="127.0.0.1", help="default: 127.0.0.1; any other machine needs TLS")
    sub.add_argument("--port", type=int, default=8000, help="default: 8000")
    sub.add_argument("--url", metavar="PUBLIC_URL", help="the address that links begin with")
    sub.add_argument("--cert", metavar="FILE", help="the TLS certificate, as PEM")
    sub.add_argument("--key", metavar="FILE", help="its private key")
    sub.add_argument("--new-link", action="append", default=[], metavar="ID", help="replace this person's link")
    sub.add_argument("--jobs", "-j", type=int, metavar="N", help="notebooks at a time; default: all cores")
    sub.add_argument("--cluster", metavar="ADDRESS", help="run the notebooks on this Dask scheduler")

    sub = command("export", "fill in the LMS's grade file and pack the feedback", folder=True, runs_code=True)
    sub.add_argument("--into", required=True, metavar="LMS_FILE", help="the grade file as the LMS exported it")
    sub.add_argument("--column", metavar="TITLE", help="the assignment to fill in, where the file has several")
    sub.add_argument("--points", choices=["raw", "scaled"], help="what to write where the LMS has another maximum")

    sub = command("package", "write an autograder for Gradescope, or a question bank for Moodle", folder=True)
    sub.add_argument("--for", dest="for_", required=True, choices=["gradescope", "moodle"])
    sub.add_argument("--variants", type=int, metavar="N", help="of each question, for Moodle; default: 20")
    sub.add_argument("--minutes", type=float, metavar="N", help="the timeout that is set in Gradescope; default: 10")

    sub = command("check", "run your saved notebook as the grader would")
    sub.add_argument("notebook", metavar="NOTEBOOK")

    sub = command("practice", "write a fresh practice notebook")
    sub.add_argument("problems", metavar="PROBLEM", nargs="*", help="default: the midterm's four")
    sub.add_argument("--language", default="en", help="en or ko")
    sub.add_argument("--seed", metavar="TEXT", help="the same text gives the same data")
    sub.add_argument("--output", "-o", metavar="FILE", help="default: practice.ipynb, or the next unused name")
    return top
