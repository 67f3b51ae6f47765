//! JSON Schemas of tasks and lineups, so that editors complete their keys.

use std::borrow::Cow;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::Vocabulary;
use super::audit::{Deprecated, LEVELS};
use super::lineup::{WrittenContestant, WrittenProject};
use super::task::WrittenTask;
use super::values::Strings;
use super::yaml::Spanned;

pub fn task(vocabulary: &Vocabulary) -> Value {
    generate::<WrittenTask>(vocabulary)
}

pub fn lineup(vocabulary: &Vocabulary) -> Value {
    generate::<WrittenProject<Vec<WrittenContestant>>>(vocabulary)
}

fn generate<T: JsonSchema>(vocabulary: &Vocabulary) -> Value {
    let vocabulary = vocabulary.clone();
    let adapt = RecursiveTransform(move |schema: &mut Schema| {
        allow_numbers(schema);
        name_choices(schema, &vocabulary);
    });
    // The draft that every editor reads.
    let generator = SchemaSettings::draft07().with_transform(adapt).into_generator();
    generator.into_root_schema_for::<T>().to_value()
}

/// arena reads `timeout: 600` and `rev: 1234567` as text, and an editor takes them for numbers.
fn allow_numbers(schema: &mut Schema) {
    match schema.get_mut("type") {
        Some(kind) if *kind == "string" => *kind = json!(["string", "number"]),
        Some(Value::Array(kinds))
            if kinds.contains(&json!("string")) && !kinds.contains(&json!("number")) =>
        {
            kinds.insert(1, json!("number"));
        }
        _ => {}
    }
}

/// The names belong to the layers above, so no type here has them.
fn name_choices(schema: &mut Schema, vocabulary: &Vocabulary) {
    let Some(Value::Object(keys)) = schema.get_mut("properties") else { return };
    for (key, names) in [("agent", &vocabulary.agents), ("runner", &vocabulary.runners)] {
        if let Some(value) = keys.get_mut(key) {
            value["enum"] = names.iter().map(|name| json!(name)).chain([Value::Null]).collect();
        }
    }
    let maps = [
        ("rules", &vocabulary.rules, json!({"enum": LEVELS})),
        ("language_version", &vocabulary.languages, json!({"type": "string"})),
    ];
    for (key, names, each) in maps {
        if let Some(map) = keys.get_mut(key) {
            map["properties"] = names.iter().map(|&name| (name, each.clone())).collect();
            map["additionalProperties"] = false.into();
        }
    }
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        generator.subschema_for::<T>()
    }
}

/// Gives a type that is read by hand the schema of what it accepts.
macro_rules! accepts {
    ($name:ident: $schema:tt) => {
        impl JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

pub enum Criteria {}
pub enum Env {}

accepts!(Criteria: {
    "type": ["object", "array"],
    "additionalProperties": {"type": "string"},
    "items": {"type": "string"},
});
accepts!(Env: {"type": "object", "additionalProperties": {"type": ["string", "boolean", "null"]}});
accepts!(Strings: {"type": ["string", "array"], "items": {"type": "string"}});
accepts!(Deprecated: {
    "type": ["string", "array", "object"],
    "items": {"type": ["string", "object"]},
    "additionalProperties": {"type": ["string", "null"]},
});
