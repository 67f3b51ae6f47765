//! JSON Schemas of what the reports print.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

pub fn results() -> Value {
    generate::<super::json::Report<'_>>()
}

pub fn audit() -> Value {
    generate::<super::audit::json::Report<'_>>()
}

pub fn predictions() -> Value {
    generate::<super::predictions::Report<'_>>()
}

fn generate<T: JsonSchema>() -> Value {
    let generator = SchemaSettings::draft07().for_serialize().into_generator();
    generator.into_root_schema_for::<T>().to_value()
}
