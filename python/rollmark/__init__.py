"""Rolls a language model out on problems, and marks what it wrote."""

from rollmark import _native, integrations
from rollmark._batch import pad_batch
from rollmark._calibration import calibration_error
from rollmark._chat_template import ChatTemplate
from rollmark._commands import (
    audit,
    audit_async,
    compare,
    evaluate,
    evaluate_async,
    export,
    export_async,
    fit,
    fit_async,
    label,
    label_async,
)
from rollmark._environment import Environment
from rollmark._errors import Error, InputError, ModelError, RewardError, UsageError
from rollmark._grading import MathResult, verify_math, verify_math_async
from rollmark._runner import Runner
from rollmark._sandbox import CodeResult, run_python, run_python_async
from rollmark._stream import Trajectories
from rollmark._text_features import TextFeatures, text_features
from rollmark._tools import Step
from rollmark._trajectory import Score, Trajectory

__version__: str = _native.version()

__all__ = [
    "ChatTemplate",
    "CodeResult",
    "Environment",
    "Error",
    "InputError",
    "MathResult",
    "ModelError",
    "RewardError",
    "Runner",
    "Score",
    "Step",
    "TextFeatures",
    "Trajectories",
    "Trajectory",
    "UsageError",
    "audit",
    "audit_async",
    "calibration_error",
    "compare",
    "evaluate",
    "evaluate_async",
    "export",
    "export_async",
    "fit",
    "fit_async",
    "integrations",
    "label",
    "label_async",
    "pad_batch",
    "run_python",
    "run_python_async",
    "text_features",
    "verify_math",
    "verify_math_async",
]
