"""Running the client, and reading its errors. The wording is that of kaggle 2.2.5."""

import os
import re
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass
from subprocess import CompletedProcess

from competition.core.contest import Contest
from models.errors import InputError

# Where the extra puts the client, which is not on PATH unless the environment is activated.
SCRIPTS = sysconfig.get_path("scripts")

INSTALL = "Install it with: pip install kaggle six"
RATE_LIMITED = r"\b429 (Client|- )|\(429\)|You have been rate limited"
# The first pattern that matches gives the cause. The client prints the server's own reason if it
# can read one, and else only the status. To every 403 it adds a hint to accept the rules.
ERRORS = {
    r"No module named": f"The kaggle client lacks a package that it needs. {INSTALL}",
    r"\b401 (Client|- )|\(401\)|Unauthori[sz]ed|Unauthenticated|Authentication required"
    r"|Could not find kaggle\.json": (
        "Kaggle did not get valid credentials (401). Run `kaggle auth login`, or set "
        "KAGGLE_API_TOKEN to a token from https://www.kaggle.com/settings/api."
    ),
    r"Could not find competition": (
        "Kaggle has no open contest named {name} (404): it is closed, or the name is wrong."
    ),
    r"\b(only|must(?! accept)|requires?|submit from)\b[^/\n]* (notebook|kernel)"
    r"|(notebook|kernel)s?( submissions)?[ -]only|code competition": (
        "The contest {name} takes only notebooks, so no file can be uploaded to it. Run podium "
        "in a Kaggle notebook that writes submission.csv, and submit that notebook."
    ),
    r"(competition|contest|submissions?)\b[^/\n]* (closed|ended|disabled)|deadline.* passed"
    r"|(no longer|not) accept(s|ing) (\w+ )?submissions": (
        "The contest {name} is closed, and Kaggle takes no more submissions to it. "
        "`podium cv` and `podium split` give scores without Kaggle."
    ),
    r"\b403 (Client|- )|\(403\)|Forbidden|accept .*rules": (
        "Kaggle refused access (403), as it does until you accept the contest's rules. "
        "Accept them at https://www.kaggle.com/competitions/{name}/rules. If you have, the "
        "contest may take only notebooks."
    ),
    r"\b404 (Client|- )|\(404\)": "Kaggle has no contest named {name} (404). Check the name.",
    RATE_LIMITED: "Kaggle has had too many requests (429). Try again later.",
    r"\b400 (Client|- )|\(400\)": (
        "Kaggle refused the request (400). The contest may be closed or take only notebooks, or "
        "today's submissions may be used up: see https://www.kaggle.com/competitions/{name}."
    ),
    r"Could not submit": "The file did not reach Kaggle, so nothing was submitted. Try again.",
    r"User cancelled operation": "The kaggle client was interrupted.",
}


@dataclass(frozen=True)
class Client:
    program: str
    name: str  # the contest's, at Kaggle

    def run(
        self, verb: str, *arguments: str, timeout: float | None = None
    ) -> CompletedProcess[str]:
        try:
            return subprocess.run(
                [self.program, "competitions", verb, "-c", self.name, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                env={**os.environ, "PYTHONIOENCODING": "utf-8"},
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            return CompletedProcess(verb, 1, "", f"no answer within {timeout} s")
        except OSError as error:
            raise InputError(f"Cannot run {self.program}: {error.strerror}.") from error

    def error(self, done: CompletedProcess[str], otherwise: str) -> InputError:
        """The cause, followed by the client's output without its progress bars."""
        lines = [line.strip() for line in f"{done.stdout}\n{done.stderr}".splitlines()]
        text = "\n  ".join(line[:300] for line in lines if line and "%|" not in line)
        known = (cause for pattern, cause in ERRORS.items() if re.search(pattern, text, re.I))
        cause = next(known, otherwise).format(name=self.name)
        return InputError(f"{cause}\nThe client said:\n  {text[-2000:]}" if text else cause)


def rate_limited(done: CompletedProcess[str]) -> bool:
    """Whether the client ended on a 429. One that it got past by itself does not count."""
    last_line = done.stderr.strip().rpartition("\n")[2]
    return done.returncode != 0 and re.search(RATE_LIMITED, last_line) is not None


def find_client(contest: Contest) -> Client:
    if not contest.kaggle:
        raise InputError(
            f"{contest.name} is not a Kaggle contest, so it has nothing to download and nowhere "
            'to upload. A contest.toml names its Kaggle contest with kaggle = "NAME".'
        )
    if not re.fullmatch(r"\w[\w.-]*", contest.kaggle):
        raise InputError(
            f"{contest.kaggle!r} is not a contest's name at Kaggle. Give only the NAME in "
            "https://www.kaggle.com/competitions/NAME."
        )
    if not (program := shutil.which("kaggle") or shutil.which("kaggle", path=SCRIPTS)):
        raise InputError(f"The kaggle client is not installed. {INSTALL}")
    return Client(program, contest.kaggle)
