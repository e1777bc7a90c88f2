//! The steps that are put around a template's own, so that each pays by the size of its operands.

use super::{budget, costs};
use minijinja::machinery::Instruction::{self, *};
use minijinja::value::{Rest, ValueKind};
use minijinja::{Environment, Error, State, Value};

/// A variable that is 1.
pub const ONE: &str = "rollmark_one";

// No template can spell these names.
const PAY: &str = "pay for";
const CHECK: &str = "check result";

/// A step's kind, its name, and the number of its operands unless that is on the stack.
fn describe<'a>(step: &Instruction<'a>) -> Option<(&'static str, &'a str, Option<usize>)> {
    let fixed = |kind, count| Some((kind, "", Some(count)));
    let named = |kind, name, count: Option<u16>| Some((kind, name, count.map(usize::from)));
    match *step {
        Add => fixed("+", 2),
        Mul => fixed("*", 2),
        Rem => fixed("study", 2),
        StringConcat => fixed("~", 2),
        Eq | Ne | Gt | Gte | Lt | Lte => fixed("==", 2),
        In => fixed("in", 2),
        CompareAndPreserve(_) => fixed("study", 2),
        GetItem => fixed("[]", 2),
        Slice => fixed("[:]", 4),
        SetAttr(_) => fixed("=", 2),
        BuildList(count) => Some(("scan", "", count)),
        BuildMap(pairs) | BuildKwargs(pairs) => fixed("scan", 2 * pairs),
        MergeKwargs(count) => fixed("scan", count),
        UnpackList(_) => fixed("spread", 1),
        UnpackLists(count) => fixed("spread", count),
        FastRecurse => fixed("call", 1),
        Include(_) | LoadBlocks => fixed("study", 1),
        ApplyFilter(name, count, _) => named("filter", name, count),
        PerformTest(name, count, _) => named("test", name, count),
        CallMethod(name, count) => named("method", name, count),
        CallFunction(_, count) | CallObject(count) => named("call", "", count),
        _ => None,
    }
}

/// The operands are packed into a list, paid for, and put back.
pub fn before<'a>(step: &Instruction<'a>) -> Vec<Instruction<'a>> {
    let Some((kind, name, count)) = describe(step) else {
        return Vec::new();
    };
    let mut steps = vec![
        BuildList(count),
        LoadConst(kind.into()),
        LoadConst(name.into()),
        CallFunction(PAY, Some(3)),
        UnpackLists(1),
    ];
    if count.is_some() {
        steps.push(DiscardTop);
    }
    steps
}

pub fn after<'a>(step: &Instruction<'a>) -> Vec<Instruction<'a>> {
    let check = CallFunction(CHECK, Some(1));
    match step {
        Add | Mul | Rem | StringConcat | Slice | EndCapture | BuildMacro(..) | ApplyFilter(..)
        | CallMethod(..) | CallFunction(..) | CallObject(_) => vec![check],
        EmitRaw(text) => vec![LoadConst((*text).into()), check, DiscardTop],
        _ => Vec::new(),
    }
}

fn pay(packed: &Value, kind: &str, name: &str) -> Result<Value, Error> {
    let operands = packed.downcast_object_ref::<Vec<Value>>();
    let operands = operands.map_or(&[][..], Vec::as_slice);
    match (kind, operands) {
        ("+", _) => costs::add(operands),
        ("*", [left, right]) => costs::multiply(left, right),
        ("~", _) => operands.iter().try_for_each(costs::spell),
        ("==", _) => costs::compare(operands),
        ("in", [item, container]) => costs::contains(item, container),
        ("[]", [_, _]) => costs::touch(&operands[..1]).and_then(|()| costs::scan(&operands[1..])),
        ("[:]", [value, ..]) => costs::slice(value),
        ("=", [value, namespace]) => budget::check_assignment(value, namespace),
        ("scan", _) => costs::scan(operands),
        ("spread", _) => costs::spread(operands),
        ("call", _) => costs::call(operands),
        ("filter", [value, args @ ..]) => costs::filter(name, value, args),
        ("method", [value, args @ ..]) => costs::method(name, value, args),
        ("test", _) => costs::test(name, operands),
        _ => costs::study(operands),
    }?;
    Ok(packed.clone())
}

/// A lazy list is worked out, or a chain of them would cost more at each use than it shows.
fn check(result: Value) -> Result<Value, Error> {
    let bytes = result.as_str().map_or(0, str::len);
    budget::check_size(bytes)?;
    budget::spend(bytes / budget::BULK)?;
    if result.kind() != ValueKind::Iterable {
        return Ok(result);
    }
    let items: Vec<Value> = result.try_iter()?.collect();
    budget::spend(items.len())?;
    Ok(Value::make_object_iterable(items, |items| {
        Box::new(items.iter().cloned())
    }))
}

/// The library's `map` would call a filter without paying for it.
fn map(state: &State, value: Value, args: Rest<Value>) -> Result<Vec<Value>, Error> {
    let Some(name) = args.first().and_then(Value::as_str) else {
        return minijinja::filters::map(state, value, args);
    };
    let apply = |item: Value| {
        costs::filter(name, &item, &args[1..])?;
        check(state.apply_filter(name, &[&[item][..], &args[1..]].concat())?)
    };
    value.try_iter()?.map(apply).collect()
}

pub fn add_to(environment: &mut Environment) {
    environment.add_global(ONE, 1);
    environment.add_function(PAY, pay);
    environment.add_function(CHECK, check);
    environment.add_filter("map", map);
    // Jinja2 has none of these, and their cost cannot be told from their operands.
    environment.remove_filter("chain");
    environment.remove_filter("zip");
    environment.remove_global("debug");
}
