"""LLVM's pass order as a Gymnasium environment, through kernelmill's C library.

    python3 pass_order.py program.c

plays some random episodes, and prints the best. The library is found as the loader finds any, or at
the path in KERNELMILL_LIBRARY.
"""

import copy
import ctypes
import os
import sys
from ctypes import POINTER, byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

Observation = NDArray[np.float64]


class Program(ctypes.Structure):
    _fields_ = tuple(
        (name, c_char_p)
        for name in ("path", "options", "objective", "arguments", "standard_input_path")
    )


class Outcome(ctypes.Structure):
    _fields_ = tuple((name, c_double) for name in ("cost", "reward", "relative_reward"))


def load_library() -> ctypes.CDLL:
    library = ctypes.CDLL(os.environ.get("KERNELMILL_LIBRARY", "libkernelmill.so.0"))
    error = POINTER(c_void_p)
    signatures: dict[str, tuple[Any, ...]] = {
        "actions": (POINTER(c_char_p), c_char_p, error),
        "env_open": (c_void_p, POINTER(Program), error),
        "env_fork": (c_void_p, c_void_p),
        "env_close": (None, c_void_p),
        "env_reset": (None, c_void_p),
        "env_step": (c_int, c_void_p, c_char_p, POINTER(Outcome), error),
        "env_sequence": (c_char_p, c_void_p),
        "env_observe": (c_int, c_void_p, c_char_p, c_void_p, c_size_t, error),
        "env_write": (c_int, c_void_p, c_char_p, error),
        "free": (None, c_void_p),
    }
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, "kernelmill_" + name)
        function.restype, function.argtypes = result, arguments
    return library


LIBRARY = load_library()


class KernelmillError(RuntimeError):
    """The library's message."""


def call(function: Any, *arguments: Any) -> Any:
    """Calls a function whose last parameter receives an error."""
    error = c_void_p()
    result = function(*arguments, byref(error))
    if error:
        message = ctypes.string_at(error).decode(errors="replace")
        LIBRARY.kernelmill_free(error)
        raise KernelmillError(message)
    return result


def actions_at(grain: str) -> list[str]:
    listed = call(LIBRARY.kernelmill_actions, grain.encode())
    actions: list[str] = []
    while listed[len(actions)]:
        actions.append(listed[len(actions)].decode())
    return actions


class PassOrder(gymnasium.Env[Observation, np.int64]):
    """An episode's rewards add up to 1 where it gains as much as Oz, or for time as O3.

    It has no natural end, but for a step that fails; `info["error"]` then says why.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        options: str = "",
        objective: str = "size",
        grain: str = "passes",
        observation: str = "autophase",
        arguments: str | None = None,
        standard_input: str | os.PathLike[str] | None = None,
    ) -> None:
        self.actions = actions_at(grain)
        self._observation = observation.encode()
        given = path, options, objective, arguments, standard_input
        program = Program(*(None if text is None else os.fsencode(text) for text in given))
        self._env: int | None = call(LIBRARY.kernelmill_env_open, byref(program))
        self._width: int = call(
            LIBRARY.kernelmill_env_observe, self._open(), self._observation, None, 0
        )
        self.action_space = gymnasium.spaces.Discrete(len(self.actions))
        self.observation_space = gymnasium.spaces.Box(0, 2**53, (self._width,), np.float64)

    def _open(self) -> int:
        if self._env is None:
            raise KernelmillError("the environment is closed")
        return self._env

    def observe(self) -> Observation:
        values = np.empty(self._width)
        observe = LIBRARY.kernelmill_env_observe
        call(observe, self._open(), self._observation, values.ctypes.data, self._width)
        return values

    def apply(self, steps: str) -> Outcome:
        """Takes any steps, which need not be actions."""
        outcome = Outcome()
        call(LIBRARY.kernelmill_env_step, self._open(), steps.encode(), byref(outcome))
        return outcome

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed, options=options)
        LIBRARY.kernelmill_env_reset(self._open())
        return self.observe(), {}

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        try:
            outcome = self.apply(self.actions[action])
        except KernelmillError as failure:
            return self.observe(), 0.0, True, False, {"error": str(failure)}
        return self.observe(), outcome.relative_reward, False, False, {"cost": outcome.cost}

    @property
    def sequence(self) -> str:
        return str(LIBRARY.kernelmill_env_sequence(self._open()).decode())

    def fork(self) -> "PassOrder":
        twin = copy.copy(self)
        twin._env = LIBRARY.kernelmill_env_fork(self._open())
        return twin

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes an object file, or bitcode if the path ends in .bc."""
        call(LIBRARY.kernelmill_env_write, self._open(), os.fsencode(path))

    def close(self) -> None:
        LIBRARY.kernelmill_env_close(self._env)
        self._env = None


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    best = 0.0, ""
    with PassOrder(sys.argv[1]) as env:
        env.action_space.seed(0)
        for _ in range(10):
            env.reset()
            score = 0.0
            for _ in range(100):
                _, reward, ended, _, _ = env.step(env.action_space.sample())
                score += reward
                if score > best[0]:
                    best = score, env.sequence
                if ended:
                    break
    print(f"{best[0]:.3f} of Oz's gain: {best[1]}")


if __name__ == "__main__":
    main()
