//! Finds the subject, matcher and arguments in each framework's way of writing an assertion.

use super::{
    matchers::Claim,
    nodes::{self, Chain, Link},
};
use crate::syntax::{
    Assertion, Relation,
    braces::{Reader, binary},
    tree::Node,
};

/// The words of chai and Jest that only join others, or that do not change what is claimed.
const FILLERS: &[&str] = &[
    "to",
    "be",
    "been",
    "is",
    "that",
    "which",
    "and",
    "has",
    "have",
    "with",
    "at",
    "of",
    "same",
    "but",
    "does",
    "still",
    "also",
    "deep",
    "nested",
    "own",
    "ordered",
    "all",
    "any",
    "itself",
    "eventually",
    "resolves",
    "always",
    "withContext",
];
/// The methods of `assert`, and of the `t` of tape, tap and AVA, under the matchers that they mean.
const METHODS: &[(&str, &str)] = &[
    (
        "equal",
        "equal equals strictEqual strictEquals deepEqual deepEquals deepStrictEqual is same \
         strictSame looseEqual deepLooseEqual isEqual isEquivalent sameMembers sameDeepMembers",
    ),
    ("ok", "ok assert truthy isOk"),
    ("true", "true isTrue"),
    ("false", "false isFalse"),
    ("falsy", "falsy"),
    ("null", "isNull"),
    ("undefined", "isUndefined"),
    ("defined", "isDefined"),
    ("exist", "exists"),
    ("empty", "isEmpty"),
    ("match", "match regex"),
    ("include", "include includes deepInclude like has partialDeepStrictEqual containsAllKeys"),
    ("above", "isAbove"),
    ("least", "isAtLeast"),
    ("below", "isBelow"),
    ("most", "isAtMost"),
    ("closeto", "closeTo approximately"),
    ("instanceof", "instanceOf"),
    ("a", "typeOf"),
    ("lengthof", "lengthOf"),
    ("property", "property propertyVal deepPropertyVal"),
    ("oneof", "oneOf"),
    ("throw", "throws throw rejects reject throwsAsync isRejected"),
    ("matchsnapshot", "snapshot matchSnapshot"),
    ("noerror", "ifError error ifErr"),
];
/// The matchers that take nothing but their subject. A further argument is a message.
const UNARY: &[&str] =
    &["ok", "true", "false", "falsy", "null", "undefined", "defined", "exist", "empty", "noerror"];

/// The claims of an expression, if it is an assertion of a known framework.
pub fn of_chain<'a>(
    reader: &Reader<'a>,
    at: &'a Node<'a>,
    chain: &Chain<'a>,
) -> Option<Vec<Assertion>> {
    let links = chain.links.as_slice();
    let is_failure = match chain.name() {
        "fail" | "unreachable" => {
            matches!(chain.root.text, "fail" | "assert" | "expect" | "should" | "done")
                || is_context(reader, chain.root.text)
        }
        _ => false,
    };
    if is_failure && (links.len() == 1 || chain.has("assert")) {
        return Some(vec![Assertion::failure(at)]);
    }
    if let Some(should) = links.iter().position(|link| link.name == "should" && link.call.is_none())
    {
        let subject = should.checked_sub(1).map_or(chain.root, |before| links[before].node);
        return Some(of_matchers(reader, at, subject, &links[should + 1..]));
    }
    let (first, rest) = links.split_first()?;
    if matches!(
        (chain.root.text, first.name),
        ("expect" | "expectAsync" | "should", "" | "soft" | "poll")
            | ("chai" | "ctx" | "t", "expect")
    ) {
        return Some(of_matchers(reader, at, first.arguments().first()?, rest));
    }
    of_requests(reader, chain).or_else(|| of_method(reader, at, chain))
}

/// Whether the call is an assertion such as `t.equal(a, b)`, or `equal(a, b)` once imported.
pub fn is_of_context(reader: &Reader<'_>, call: &Node<'_>) -> bool {
    let Some(callee) = call.child("function") else { return false };
    match callee.child("object").zip(callee.child("property")) {
        Some((object, name)) => is_context(reader, object.text) && method(name.text).is_some(),
        None => is_importable(callee.text),
    }
}

/// Whether the name is that of the object that a test gets from its runner.
fn is_context(reader: &Reader<'_>, name: &str) -> bool {
    let stem = name.trim_end_matches(|it: char| it.is_ascii_digit());
    let is_named_so =
        matches!(stem, "test" | "tap" | "ctx") || stem.len() <= 3 && stem.ends_with('t');
    name == "t"
        || is_named_so && !matches!(name, "set" | "out") && !reader.values.contains_key(name)
}

/// Whether node:assert has a function of this name that other code is unlikely to.
fn is_importable(name: &str) -> bool {
    let is_telling = name.ends_with("Equal") && name != "isEqual" || name.starts_with("doesNot");
    (is_telling || matches!(name, "equal" | "ok" | "throws" | "rejects" | "match" | "ifError"))
        && method(name).is_some()
}

/// The matcher that a method means, and whether it is negated.
fn method(name: &str) -> Option<(&'static str, bool)> {
    let find = |name: &str| {
        let lists = |names: &str| names.split(' ').any(|it| it.eq_ignore_ascii_case(name));
        METHODS.iter().find(|(_, names)| lists(names)).map(|(matcher, _)| *matcher)
    };
    if matches!(name, "not" | "isNot") {
        return Some(("equal", true));
    }
    let positive = || {
        let rest = name.strip_prefix("doesNot").or_else(|| name.strip_prefix("not"));
        find(&rest.map(str::to_owned).or(name.contains("Not").then(|| name.replace("Not", "")))?)
    };
    find(name).map(|it| (it, false)).or_else(|| positive().map(|it| (it, true)))
}

fn of_method<'a>(
    reader: &Reader<'a>,
    at: &'a Node<'a>,
    chain: &Chain<'a>,
) -> Option<Vec<Assertion>> {
    let (last, path) = chain.links.split_last()?;
    let root = chain.root.text;
    let source = reader.values.get(root).map_or("", |value| value.text);
    let is_assert = matches!(root, "assert" | "strict" | "should")
        || source.contains("assert") && !source.contains('{')
        || path.iter().any(|link| link.name == "assert");
    let is_own = is_assert || is_context(reader, root) && path.is_empty() && !last.name.is_empty();
    if last.call.is_none() || path.iter().any(|link| link.call.is_some()) {
        return None;
    }
    let (matcher, is_negated) = match last.name {
        "" if is_assert => ("ok", false),
        "" if is_importable(root)
            && !reader.values.get(root).is_some_and(|it| nodes::is_function(it)) =>
        {
            method(root)?
        }
        name if is_own && let Some(known) = method(name) => known,
        name if is_assert => (name, false),
        _ => return None,
    };
    let arguments = last.arguments();
    let (subject, rest) = arguments.split_first()?;
    let taken = match matcher {
        _ if UNARY.contains(&matcher) => 0,
        "closeto" => 2,
        "property" if last.name.ends_with("Val") => 2,
        // A string here is the assertion's own message, except in chai.
        "throw" => rest.iter().take(2).take_while(|it| it.kind != "string").count(),
        _ if method(last.name).is_some() || last.name.is_empty() => 1,
        _ => rest.len(),
    };
    let is_negated = is_negated != path.iter().any(|link| link.name == "not");
    let arguments = &rest[..taken.min(rest.len())];
    Some(Claim { reader, at, subject, is_negated, arguments }.of(&matcher.to_lowercase()))
}

/// Reads what follows `expect(subject)` or `subject.should`.
fn of_matchers<'a>(
    reader: &Reader<'a>,
    at: &'a Node<'a>,
    subject: &'a Node<'a>,
    links: &[Link<'a>],
) -> Vec<Assertion> {
    let (mut is_negated, mut is_rejection) = (false, false);
    let mut claims = Vec::new();
    // After `property("a")`, chai speaks of that property.
    let mut path = Vec::new();
    for (position, link) in links.iter().enumerate() {
        let is_last = position + 1 == links.len();
        let is_jest =
            link.name.strip_prefix("to").is_some_and(|it| it.starts_with(char::is_uppercase));
        let is_joining = link.call.is_none()
            && (is_jest || !is_last && matches!(link.name, "a" | "an" | "include" | "contain"));
        match link.name {
            "not" => is_negated = !is_negated,
            "rejects" => is_rejection = true,
            "length" | "lengthOf" if link.call.is_none() => path.push("length".to_owned()),
            "catch" | "then" | "notify" => break,
            name if is_joining || FILLERS.contains(&name) => {}
            name => {
                let name = name.to_lowercase();
                let plain = name.strip_prefix("to").filter(|_| is_jest).unwrap_or(&name);
                let is_partial =
                    links[..position].iter().any(|it| matches!(it.name, "include" | "contain"));
                let matcher = match plain {
                    "members" | "keys" if is_partial => "include",
                    _ if is_rejection && !plain.starts_with("throw") => "rejectedwith",
                    _ => plain,
                };
                let arguments = link.arguments();
                let claim = Claim { reader, at, subject, is_negated, arguments: &arguments };
                let with_strictness =
                    |claim| with_strictness(claim, link.name, arguments.first().copied());
                let found = claim.of(matcher).into_iter().map(with_strictness);
                claims.extend(found.map(|it| path.iter().fold(it, |it, name| it.of_member(name))));
                if plain == "property" {
                    path.extend(arguments.first().and_then(|it| nodes::string(it)));
                }
            }
        }
    }
    claims
}

/// `toEqual` overlooks an object's class and its undefined keys, and `toBeTruthy` takes any value.
fn with_strictness(claim: Assertion, matcher: &str, expected: Option<&Node<'_>>) -> Assertion {
    let is_strict = match (matcher, expected.map(|it| it.kind), &claim.relation) {
        ("toStrictEqual", Some("object" | "array" | "new_expression"), Relation::Equal)
        | ("toBe", Some("true" | "false"), Relation::Equal) => Some(true),
        ("toEqual", Some("object" | "array" | "new_expression"), _)
        | ("toBeTruthy" | "toBeFalsy", ..) => Some(false),
        _ => None,
    };
    Assertion { is_strict, ..claim }
}

/// Reads supertest's `request(app).get("/").expect(200)`.
fn of_requests<'a>(reader: &Reader<'a>, chain: &Chain<'a>) -> Option<Vec<Assertion>> {
    let first = chain.links.iter().position(|link| link.name == "expect" && link.call.is_some())?;
    let request = chain.links.get(first.checked_sub(1)?)?.node;
    let mut claims = Vec::new();
    for link in chain.links[first..].iter().filter(|link| link.name == "expect") {
        let Some(list) = link.call else { continue };
        let text = format!(".expect{}", list.excerpt());
        let is_value = |it: &&Node<'_>| !nodes::is_function(it) && it.text != "done";
        let values: Vec<_> = link.arguments().into_iter().filter(is_value).collect();
        let header = values.first().and_then(|it| nodes::string(it)).filter(|_| values.len() > 1);
        for value in &values[usize::from(header.is_some())..] {
            let part = if value.kind == "number" { "status" } else { "body" };
            let claim = reader.relate(list, request, Relation::Equal, value);
            let claim = claim.of_member(header.as_deref().unwrap_or(part));
            claims.push(Assertion { text: text.clone(), ..claim });
        }
    }
    let has_callback_checks = chain.links.iter().flat_map(Link::arguments).any(nodes::is_function);
    (!claims.is_empty() || has_callback_checks).then_some(claims)
}

/// Reads the conditions that say the same as a matcher does.
pub fn of_predicate<'a>(
    reader: &Reader<'a>,
    at: &Node<'_>,
    test: &'a Node<'a>,
    holds: bool,
) -> Option<Vec<Assertion>> {
    let contains = if holds { Relation::Contains } else { Relation::Lacks };
    let claim = match binary(test) {
        Some((value, "instanceof", class)) if holds => {
            reader.relate(at, value, Relation::Instance, class)
        }
        Some((key, "in", object)) => reader.relate(at, object, contains, key),
        Some(_) => return None,
        None => {
            let callee = test.child("function")?;
            let (object, name) = (callee.child("object")?, callee.child("property")?.text);
            let argument = test.child("arguments")?.parts().next()?;
            match name {
                "includes" if object.kind == "array" && holds => {
                    reader.relate(at, argument, Relation::OneOf, object)
                }
                "includes" | "has" | "startsWith" | "endsWith" => {
                    reader.relate(at, object, contains, argument)
                }
                "test" if object.kind == "regex" => Assertion {
                    expected: super::matchers::pattern(reader, object),
                    ..reader.claim(at, contains, argument)
                },
                _ => return None,
            }
        }
    };
    Some(vec![claim])
}
