import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, overload

from rollmark import _json, _native
from rollmark._errors import UsageError
from rollmark._work import Work, turn


@dataclass(frozen=True, slots=True)
class MathResult:
    """The math grader's verdict. As a condition, it is true if the answer is right."""

    correct: bool | None
    """None where the status is `error`: the reference is empty or broken."""
    status: Literal["ok", "no_answer", "undecided", "error"]
    answer: str | None
    """The answer that was found in the response."""
    reason: str

    def __bool__(self) -> bool:
        return bool(self.correct)


def result_of(score: dict[str, Any]) -> MathResult:
    correct = None if score["value"] is None else score["value"] == 1
    return MathResult(correct, score["status"], score.get("answer"), score.get("reason", ""))


def is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def items_in(references: Any) -> list[Any]:
    listed = _json.plain(references) if hasattr(references, "tolist") else references
    return list(listed) if is_list(listed) else [listed]


def encoded(value: Any) -> bytes:
    try:
        return _json.encode(value)
    except (TypeError, ValueError) as error:
        raise UsageError(f"A reference or a prompt must be a text or a number: {error}.") from None


def one_for_each(count: int, given: Any, name: str) -> list[Any]:
    items = items_in(given) if is_list(given) else [given] * count
    is_conversation = name == "prompt" and any(isinstance(item, Mapping) for item in items)
    if is_conversation:
        return [items] * count
    if len(items) != count:
        raise UsageError(
            f"There are {count} responses and {len(items)} {name}s. Give one {name} for each, "
            "or one for all."
        )
    return items


def start_grading(responses: Any, reference: Any, prompt: Any, *switches: bool) -> Work:
    if not is_list(responses):
        raise UsageError(f"The response is {responses!r:.60}. Give a text, or a list of them.")
    texts = list(responses)
    references = one_for_each(len(texts), reference, "reference")
    prompts = one_for_each(len(texts), prompt, "prompt")
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise UsageError(f"response[{index}] is {text!r:.60}. Give a text.")
    rows = encoded(list(zip(texts, references, prompts, strict=True)))
    return Work(_native.grade_all(rows, *switches))


@overload
def verify_math(
    response: str,
    reference: Any,
    *,
    prompt: Any = None,
    strict: bool = False,
    any_form: bool = False,
) -> MathResult: ...
@overload
def verify_math(
    response: Iterable[str],
    reference: Any,
    *,
    prompt: Any = None,
    strict: bool = False,
    any_form: bool = False,
) -> list[MathResult]: ...
def verify_math(
    response: str | Iterable[str],
    reference: Any,
    *,
    prompt: Any = None,
    strict: bool = False,
    any_form: bool = False,
) -> MathResult | list[MathResult]:
    """Whether the response's final answer equals the reference. The work is bounded.

    A list of responses is graded on all cores, against a list of references or against one.
    `prompt` is the question, as a text or as messages: an answer that repeats it earns nothing.
    With `strict`, only a boxed answer counts. With `any_form`, values alone are compared.
    """
    switches = bool(strict), bool(any_form)
    if isinstance(response, str):
        score = _native.grade_one(encoded([response, reference, prompt]), *switches)
        return result_of(json.loads(score))
    work = start_grading(response, reference, prompt, *switches)
    results: list[MathResult] = []
    while (part := work.next_part()) is not None:
        results += map(result_of, json.loads(part))
    work.result()
    return results


@overload
async def verify_math_async(
    response: str,
    reference: Any,
    *,
    prompt: Any = None,
    strict: bool = False,
    any_form: bool = False,
) -> MathResult: ...
@overload
async def verify_math_async(
    response: Iterable[str],
    reference: Any,
    *,
    prompt: Any = None,
    strict: bool = False,
    any_form: bool = False,
) -> list[MathResult]: ...
async def verify_math_async(
    response: str | Iterable[str],
    reference: Any,
    *,
    prompt: Any = None,
    strict: bool = False,
    any_form: bool = False,
) -> MathResult | list[MathResult]:
    """As `verify_math`. Cancelling the task cancels the work."""
    if isinstance(response, str):
        # It takes less time than a thread would, and thousands at once hold no descriptors.
        return verify_math(response, reference, prompt=prompt, strict=strict, any_form=any_form)
    results: list[MathResult] = []
    async with turn():
        work = start_grading(response, reference, prompt, bool(strict), bool(any_form))
        while (part := await work.next_part_async()) is not None:
            results += map(result_of, json.loads(part))
    work.result()
    return results
