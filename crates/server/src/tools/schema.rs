//! Reduces a schema to the subset of JSON Schema that every LLM provider accepts.

use serde_json::Value;

/// Removes `format` and nullability: an optional field may be absent, but not null.
pub fn simplify_schema(schema: Value) -> Value {
    let Value::Object(mut fields) = schema else { return schema };
    if let Some(Value::Array(variants)) = fields.shift_remove("oneOf") {
        for (name, value) in variants
            .into_iter()
            .filter(|variant| variant["type"] != "null")
            .flat_map(|variant| variant.as_object().cloned())
            .flatten()
        {
            fields.entry(name).or_insert(value);
        }
    }
    fields.shift_remove("format");
    for (name, value) in &mut fields {
        *value = match (name.as_str(), value.take()) {
            ("type", Value::Array(types)) => types.into_iter().find(|name| name != "null").unwrap_or_default(),
            ("description", Value::String(text)) => text.replace('\n', " ").into(),
            (_, other) => simplify_schema(other),
        };
    }
    fields.into()
}
