//! Reads the calls that declare a test, a suite or a hook, with their modifiers.

use super::{
    nodes::{self, Chain, Link},
    titles,
};
use crate::syntax::{
    Skip, Token,
    braces::{Values, binary, truth},
    tree::Node,
};

const TESTS: &[&str] = &["it", "test", "specify"];
const SUITES: &[&str] = &["describe", "context", "suite"];
const HOOKS: &[&str] =
    &["before", "beforeAll", "beforeEach", "after", "afterAll", "afterEach", "setup", "suiteSetup"];
const SKIPS: &[&str] = &["skip", "todo", "failing", "fails", "fail", "fixme", "expectFailure"];
const OTHER_MODIFIERS: &[&str] =
    &["", "concurrent", "sequential", "serial", "parallel", "shuffle", "extend", "cb", "default"];
/// Packages whose main export declares a test, under whatever name it is imported.
const RUNNERS: &[&str] = &["tape", "ava", "node:test"];
/// How many names may lie between a call and the runner's own function.
const MAX_ALIASES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Test,
    Suite,
    Hook,
}

pub struct Registration<'a> {
    pub kind: Kind,
    pub title: String,
    /// The title as a test's id has it.
    pub id_part: String,
    /// Unset for a test that is only announced. It may be the name of a function.
    pub callback: Option<&'a Node<'a>>,
    pub table: Option<&'a Node<'a>>,
    /// One condition for each reason to skip, which is empty if it always applies.
    conditions: Vec<Vec<Token>>,
    pub is_focused: bool,
}

impl<'a> Registration<'a> {
    pub fn of(call: &'a Node<'a>, values: &Values<'a>) -> Option<Self> {
        let arguments: Vec<_> = call.child("arguments")?.parts().collect();
        let callee = call.child("function")?;
        let mut found = Self::of_callee(callee, values, MAX_ALIASES)?;
        let written = arguments.iter().copied().find(|it| nodes::is_function(it));
        if found.kind == Kind::Hook {
            Chain::of(callee).name().clone_into(&mut found.title);
            found.callback = Some(written?);
            return Some(found);
        }
        let (title, rest) = arguments.split_first()?;
        let is_code = |it: &&Node<'_>| {
            let value = values.get(it.text).copied().unwrap_or(it);
            !matches!(value.kind, "object" | "number" | "string" | "template_string")
        };
        found.callback = written.or_else(|| rest.iter().copied().find(is_code));
        // `pattern.test("text")` and `t.skip("why")` declare nothing.
        let is_plain =
            TESTS.iter().chain(SUITES).any(|it| Chain::of(callee).root.text.ends_with(it));
        if written.is_none() && !(is_plain && (nodes::string(title).is_some() || !rest.is_empty()))
        {
            return None;
        }
        found.title = match nodes::string(title) {
            Some(title) => title,
            None if nodes::is_function(title) => {
                title.child("name").map_or("<anonymous>", |name| name.text).to_owned()
            }
            None => title.excerpt(),
        };
        found.id_part = titles::id_part(title, found.table.is_some());
        if found.callback.is_none() {
            found.conditions.push(Vec::new());
        }
        for options in &arguments {
            let options = values.get(options.text).copied().unwrap_or(options);
            for value in SKIPS.iter().filter_map(|key| nodes::property(options, key)) {
                found.skip_if(value, true);
            }
            found.is_focused |= nodes::property(options, "only").and_then(truth) == Some(true);
        }
        Some(found)
    }

    pub fn skips(&self, call: &Node<'_>) -> Vec<Skip> {
        let skip = |condition: &Vec<Token>| Skip { condition: condition.clone(), ..heading(call) };
        self.conditions.iter().map(skip).collect()
    }

    fn new(kind: Kind) -> Self {
        let (title, id_part, conditions) = (String::new(), String::new(), Vec::new());
        Self { kind, title, id_part, callback: None, table: None, conditions, is_focused: false }
    }

    fn of_callee(callee: &'a Node<'a>, values: &Values<'a>, aliases: usize) -> Option<Self> {
        let Chain { root, links } = Chain::of(callee);
        let own = Self::of_root(root, values, aliases);
        // Also on any object, as in `t.test`, `Deno.test` and `require("tape")`.
        let named = links.iter().rposition(|link| kind_of(link.name).is_some());
        let (mut found, modifiers) = match (named, own) {
            (Some(at), _) if links[at].call.is_none() => {
                (Self::new(kind_of(links[at].name)?), &links[at + 1..])
            }
            (_, None)
                if root.text == "require" && is_runner(links.first()?.arguments().first()?) =>
            {
                (Self::new(Kind::Test), &links[1..])
            }
            (_, own) => (own?, &links[..]),
        };
        modifiers.iter().try_for_each(|link| found.modify(link))?;
        Some(found)
    }

    fn of_root(root: &'a Node<'a>, values: &Values<'a>, aliases: usize) -> Option<Self> {
        let through = |node| Self::of_callee(node, values, aliases.checked_sub(1)?);
        if let Some(test) = root.child("condition") {
            let [one, other] = ["consequence", "alternative"].map(|it| through(root.child(it)?));
            let is_off = |it: &Option<Self>| it.as_ref().is_none_or(|it| !it.conditions.is_empty());
            let (skips_if_true, skips_if_false) = (is_off(&one), is_off(&other));
            let mut found = one.or(other)?;
            if skips_if_true != skips_if_false {
                found.conditions.clear();
                found.skip_if(test, skips_if_true);
            }
            return Some(found);
        }
        if root.kind != "identifier" {
            return is_runner(root).then(|| Self::new(Kind::Test));
        }
        let name = root.text;
        let bound = values.get(name).and_then(|value| through(value));
        bound.or_else(|| kind_of(name).map(Self::new)).or_else(|| {
            let (prefix, rest) = name.split_at_checked(1)?;
            match (prefix, kind_of(rest)) {
                ("x", Some(kind)) => Some(Self { conditions: vec![Vec::new()], ..Self::new(kind) }),
                ("f", Some(kind)) => Some(Self { is_focused: true, ..Self::new(kind) }),
                _ => Self::of_wrapper(root),
            }
        })
    }

    /// A project's own variant, such as `itOnLinux` or `describeIf`.
    fn of_wrapper(name: &Node<'_>) -> Option<Self> {
        let (start, rest) = name.text.split_at(name.text.find(char::is_uppercase)?);
        let mut found = Self::new(kind_of(start).filter(|kind| *kind != Kind::Hook)?);
        if ["If", "Skip", "Unless"].iter().any(|word| rest.starts_with(word)) {
            found.conditions.push(nodes::plain_tokens(name));
        }
        Some(found)
    }

    fn modify(&mut self, link: &Link<'a>) -> Option<()> {
        let argument = link.arguments().first().copied();
        match link.name {
            "only" => self.is_focused = true,
            "each" | "for" => {
                let is_variadic = link.arguments().len() > 1;
                self.table = argument.filter(|_| !is_variadic).or(link.call);
            }
            "skipIf" | "todoIf" => self.skip_if(argument?, true),
            "runIf" | "if" => self.skip_if(argument?, false),
            name if SKIPS.contains(&name) => self.conditions.push(Vec::new()),
            name => OTHER_MODIFIERS.contains(&name).then_some(())?,
        }
        Some(())
    }

    fn skip_if(&mut self, test: &Node<'_>, skips_when: bool) {
        // `{ skip: isWindows && "why" }` gives a reason along with the condition.
        let test = match binary(test) {
            Some((left, "&&", right)) if right.kind == "string" => left,
            _ => test,
        };
        match truth(test).or(nodes::string(test).map(|reason| !reason.is_empty())) {
            Some(truth) if truth == skips_when => self.conditions.push(Vec::new()),
            Some(_) => {}
            None => self.conditions.push(nodes::plain_tokens(test)),
        }
    }
}

/// A skip that always applies, and quotes the call up to the function that it is given.
pub fn heading(call: &Node<'_>) -> Skip {
    let arguments = call.child("arguments").into_iter().flat_map(Node::parts);
    let callback =
        arguments.filter(|it| nodes::is_function(it)).find_map(|it| call.text.find(it.text));
    let text = match callback {
        Some(start) => {
            let start = Node { text: &call.text[..start], children: Vec::new(), ..*call }.excerpt();
            if start.ends_with("...") { start } else { format!("{start} ...)") }
        }
        None => call.excerpt(),
    };
    Skip { line: call.line, text, condition: Vec::new(), is_early_return: false }
}

fn kind_of(name: &str) -> Option<Kind> {
    let kinds = [(TESTS, Kind::Test), (SUITES, Kind::Suite), (HOOKS, Kind::Hook)];
    kinds.into_iter().find(|(names, _)| names.contains(&name)).map(|(_, kind)| kind)
}

fn is_runner(source: &Node<'_>) -> bool {
    nodes::string(source).is_some_and(|name| RUNNERS.contains(&name.as_str()))
}
