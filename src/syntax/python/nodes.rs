//! The shapes of Python's grammar that several readers need.

use std::collections::{BTreeMap, BTreeSet};

use crate::syntax::tree::Node;

/// The value last assigned to each plain name.
pub type Values<'a> = BTreeMap<&'a str, &'a Node<'a>>;

/// A call, or a bare name read as a call with no arguments, as decorators are.
pub struct Call<'a> {
    pub callee: &'a Node<'a>,
    /// The callee's last part: `skip` in `pytest.mark.skip`.
    pub name: &'a str,
    pub positional: Vec<&'a Node<'a>>,
    pub keywords: Vec<(&'a str, &'a Node<'a>)>,
}

impl<'a> Call<'a> {
    pub fn of(node: &'a Node<'a>) -> Option<Self> {
        let callee = if node.kind == "call" { node.child("function")? } else { node };
        let name = last_name(callee)?;
        let mut call = Self { callee, name, positional: Vec::new(), keywords: Vec::new() };
        match node.child("arguments") {
            Some(list) if list.kind == "argument_list" => {
                for argument in list.parts() {
                    match (argument.kind, argument.child("name"), argument.child("value")) {
                        ("keyword_argument", Some(name), Some(value)) => {
                            call.keywords.push((name.text, value));
                        }
                        _ => call.positional.push(argument),
                    }
                }
            }
            generator => call.positional.extend(generator),
        }
        Some(call)
    }

    pub fn keyword(&self, name: &str) -> Option<&'a Node<'a>> {
        self.keywords.iter().find(|(keyword, _)| *keyword == name).map(|(_, value)| *value)
    }

    pub fn argument(&self, position: usize, keyword: &str) -> Option<&'a Node<'a>> {
        self.positional.get(position).copied().or_else(|| self.keyword(keyword))
    }

    pub fn receiver(&self) -> Option<&'a Node<'a>> {
        self.callee.child("object")
    }

    /// Whether it may be the test framework's function, and not a method of something under test.
    pub fn is_of_framework(&self) -> bool {
        self.receiver().is_none_or(|receiver| {
            matches!(receiver.text, "self" | "cls" | "pt" | "py.test")
                || receiver.text.ends_with("pytest")
                || receiver.text.starts_with("unittest")
        })
    }
}

pub fn last_name<'a>(node: &Node<'a>) -> Option<&'a str> {
    match node.kind {
        "identifier" => Some(node.text),
        "attribute" => Some(node.child("attribute")?.text),
        _ => None,
    }
}

/// The function or class that a statement defines, and the expressions that decorate it.
pub fn definition<'a>(statement: &'a Node<'a>) -> Option<(&'a Node<'a>, Vec<&'a Node<'a>>)> {
    let inner = statement.child("definition").unwrap_or(statement);
    matches!(inner.kind, "function_definition" | "class_definition").then(|| {
        let decorators = statement.parts().filter(|part| part.kind == "decorator");
        (inner, decorators.filter_map(|decorator| decorator.parts().next()).collect())
    })
}

/// The target and value of an assignment statement.
pub fn assignment<'a>(statement: &'a Node<'a>) -> Option<(&'a Node<'a>, &'a Node<'a>)> {
    let inner = expression(statement)?;
    matches!(inner.kind, "assignment" | "augmented_assignment").then_some(())?;
    inner.child("left").zip(inner.child("right"))
}

/// The expression of a statement that is only that, without its `await`.
pub fn expression<'a>(statement: &'a Node<'a>) -> Option<&'a Node<'a>> {
    let inner = statement.parts().next().filter(|_| statement.kind == "expression_statement")?;
    if inner.kind == "await" { inner.parts().next() } else { Some(inner) }
}

pub fn is_sequence(node: &Node<'_>) -> bool {
    matches!(node.kind, "list" | "tuple" | "set" | "expression_list")
}

/// The items of a list or tuple, or else the node alone.
pub fn items<'a>(node: &'a Node<'a>) -> Vec<&'a Node<'a>> {
    if is_sequence(node) { node.parts().collect() } else { vec![node] }
}

/// The truth of an expression that does not depend on anything.
pub fn truth(node: &Node<'_>) -> Option<bool> {
    match node.kind {
        "true" | "ellipsis" | "lambda" | "generator_expression" => Some(true),
        "false" | "none" => Some(false),
        "integer" | "float" => node.text.parse::<f64>().ok().map(|number| number != 0.0),
        "string" if node.parts().all(|part| part.kind != "interpolation") => {
            Some(node.parts().any(|part| part.kind == "string_content"))
        }
        "tuple" | "list" if node.parts().all(|part| part.kind != "list_splat") => {
            Some(node.parts().next().is_some())
        }
        "not_operator" => truth(node.child("argument")?).map(|inner| !inner),
        "boolean_operator" => {
            let decisive = node.child("operator")?.text == "or";
            match (truth(node.child("left")?), truth(node.child("right")?)) {
                (Some(side), _) | (_, Some(side)) if side == decisive => Some(decisive),
                (Some(_), Some(_)) => Some(!decisive),
                _ => None,
            }
        }
        _ => None,
    }
}

/// The names that a function, class, lambda or module binds in its own scope, imports aside.
pub fn bound_names<'a>(scope: &'a Node<'a>) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    let mut pending: Vec<&Node<'_>> = scope.children.iter().collect();
    while let Some(node) = pending.pop() {
        match node.kind {
            "function_definition" | "class_definition" => {
                names.extend(node.child("name").map(|name| name.text));
                continue;
            }
            "lambda" => continue,
            "parameters" | "lambda_parameters" | "as_pattern_target" => targets(node, &mut names),
            "assignment" | "for_statement" | "for_in_clause" | "named_expression" => {
                if let Some(target) = node.child("left").or_else(|| node.child("name")) {
                    targets(target, &mut names);
                }
            }
            _ => {}
        }
        pending.extend(&node.children);
    }
    names
}

pub fn targets<'a>(pattern: &'a Node<'a>, names: &mut BTreeSet<&'a str>) {
    match pattern.kind {
        "identifier" => {
            names.insert(pattern.text);
        }
        "attribute" | "subscript" => {}
        _ => {
            for part in pattern.parts().filter(|part| !matches!(part.field, "type" | "value")) {
                targets(part, names);
            }
        }
    }
}
