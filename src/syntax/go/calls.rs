//! Tells what a call in a test is: a method of `t`, an assertion, or a helper that checks or skips.

use super::{
    GO, assertion,
    body::Walker,
    nodes::{self, Call},
};
use crate::syntax::{
    Assertion, Relation,
    braces::{Walk, bare},
    tree::Node,
};

pub const SKIPS: &[&str] = &["Skip", "Skipf", "SkipNow"];
const LIBRARIES: &[&str] = &["assert", "require", "is", "qt"];

impl<'a> Walker<'a, '_> {
    pub fn is_tester(&self, node: &Node<'_>) -> bool {
        self.testers.contains(node.text)
            || node.text.ends_with(".T()")
            || node.child("field").is_some_and(|it| it.text == "t")
    }

    pub fn is_method(&self, call: &Call<'_>, names: &[&str]) -> bool {
        names.contains(&call.name) && call.receiver.is_some_and(|it| self.is_tester(it))
    }

    pub fn is_library(&self, call: &Call<'_>) -> bool {
        call.receiver.is_some_and(|it| {
            LIBRARIES.contains(&it.text)
                || self.package.libraries.contains(it.text)
                || it.text.ends_with(".Require()")
                || it.text.ends_with(".Assert()")
                || self.reading.reader.values.get(it.text).and_then(|it| Call::of(it)).is_some_and(
                    |maker| {
                        maker.name == "New"
                            && maker.receiver.is_some_and(|it| LIBRARIES.contains(&it.text))
                    },
                )
        })
    }

    /// The claims of a call into a library of assertions.
    pub fn claims(&self, node: &'a Node<'a>, call: &Call<'a>) -> Option<Vec<Assertion>> {
        let reader = &self.reading.reader;
        let is_handed_tester = call.arguments.first().is_some_and(|it| self.is_tester(it));
        let arguments = &call.arguments[usize::from(is_handed_tester)..];
        let is_library = self.is_library(call);
        let is_imported_whole = call.receiver.is_none() && self.package.libraries.contains(".");
        if (is_library
            || is_handed_tester && is_imported_whole
            || call.receiver.is_some_and(|it| Some(it.text) == self.suite)
            || self.is_method(call, &["Assert", "Check"]))
            && let Some(claims) = assertion::of_library(reader, node, call.name, arguments)
        {
            return Some(claims);
        }
        let name = call.name.to_lowercase();
        let is_named_so =
            ["assert", "check", "verify", "expect"].iter().any(|it| name.starts_with(it));
        if is_library && call.name != "New" || is_handed_tester && is_named_so {
            let relation = Relation::Custom(call.name.to_owned());
            let (subject, rest) = arguments.split_first().unwrap_or((&call.callee, &[]));
            let expected = rest.iter().flat_map(|it| reader.value(it)).collect();
            return Some(vec![Assertion { expected, ..reader.claim(node, relation, subject) }]);
        }
        assertion::of_matcher(reader, node, call).or_else(|| self.of_helper(node, call))
    }

    /// The claim of a helper in the file that is handed `t`, and a value that it calls expected.
    fn of_helper(&self, node: &'a Node<'a>, call: &Call<'a>) -> Option<Vec<Assertion>> {
        let (tester, arguments) = call.arguments.split_first()?;
        let helper =
            self.package.functions.get(call.callee.text).filter(|_| self.is_tester(tester))?;
        let names = helper.child("parameters")?.parts().flat_map(nodes::names).skip(1);
        let (expected, inputs): (Vec<_>, Vec<_>) = names
            .zip(arguments)
            .partition(|(name, _)| name.text.starts_with("want") || name.text.starts_with("exp"));
        let reader = &self.reading.reader;
        let claim = Assertion {
            subject: inputs.iter().flat_map(|(_, it)| reader.tokens(it)).collect(),
            expected: expected.iter().flat_map(|(_, it)| reader.value(it)).collect(),
            ..reader.claim(node, Relation::Custom(call.name.to_owned()), call.callee)
        };
        (!expected.is_empty()).then(|| vec![claim])
    }

    /// If the call is of a helper that is there to skip the test, whether it always does.
    pub fn skips_through(&self, call: &Call<'a>) -> Option<bool> {
        call.arguments.first().filter(|it| self.is_tester(it))?;
        let skips =
            |node: &'a Node<'a>| Call::of(bare(node)).is_some_and(|it| self.is_method(&it, SKIPS));
        match self.package.functions.get(call.callee.text).and_then(|it| it.child("body")) {
            Some(block) if block.descendants().any(skips) => {
                let is_certain = GO.statements(block).into_iter().any(skips)
                    && block.descendants().all(|it| it.kind != "return_statement");
                (is_certain || !self.checks(block)).then_some(is_certain)
            }
            Some(_) => None,
            None => call.name.to_lowercase().starts_with("skip").then_some(false),
        }
    }
}
