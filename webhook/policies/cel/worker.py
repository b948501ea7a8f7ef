"""The process that runs the library, which has no limits of its own. Past ours, the kernel ends it."""

import pickle
import resource
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from webhook.policies.cel.programs import Programs
from webhook.policies.cel.protocol import MOST_MEGABYTES, MOST_SECONDS, Job, Program, Refusal
from webhook.policies.cel.tokens import Invalid


def main() -> None:
    """It reads lists of programs or of jobs, and answers each one of them."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # There is a lower limit already, or the system has none.
        resource.setrlimit(resource.RLIMIT_AS, (MOST_MEGABYTES << 20, MOST_MEGABYTES << 20))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    programs = Programs()
    with suppress(EOFError), open(sys.stdout.fileno(), "wb") as answers:
        while True:
            for request in pickle.load(sys.stdin.buffer):
                # Processor time, so that a busy machine changes no verdict.
                signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS * (1 if isinstance(request, Job) else 10))
                answer = programs.run(request) if isinstance(request, Job) else _add(request, programs)
                signal.setitimer(signal.ITIMER_PROF, 0)
                pickle.dump(answer, answers)
            answers.flush()


def _add(request: tuple[int, Program], programs: Programs) -> Sequence[Refusal]:
    number, program = request
    try:
        programs.add(number, program)
    except Invalid as error:
        cause, path = error.args
        return [(path, cause)]
    return []


if __name__ == "__main__":
    main()
