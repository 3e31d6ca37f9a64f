//! Puts the data, the styles and the scripts into one HTML file.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

macro_rules! files {
    ($($name:literal)*) => { concat!($(include_str!(concat!("../page/", $name))),*) };
}

const FRAME: &str = files!("page.html");
const STYLES: &str = files!("theme.css" "frame.css" "code.css" "cards.css");
const SCRIPTS: &str = files!(
    "dom.js" "kernel.js" "syntax.js" "pane.js" "listings.js" "pressure.js" "graph.js" "cards.js" "views.js" "main.js"
);
/// Shorter lists are not worth packing.
const LEAST_PACKED: usize = 16;

pub fn page(report: Value) -> String {
    // Only `<` can end a script element, or change how it ends. In JSON it can only stand inside a string.
    let data = pack(report).to_string().replace('<', "\\u003c");
    // The data goes in last, so that nothing in it is taken for a marker.
    FRAME.replacen("/*STYLES*/", STYLES, 1).replacen("/*SCRIPTS*/", SCRIPTS, 1).replacen("/*DATA*/", &data, 1)
}

/// Writes each key and each text of a long list only once, which makes a page several times smaller.
/// `unpack` in `kernel.js` undoes it.
fn pack(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields.into_iter().map(|(key, value)| (key, pack(value))).collect(),
        Value::Array(items) if items.len() >= LEAST_PACKED && items.iter().any(Value::is_object) => {
            // The objects of a list all have the same keys, and the rest of it is nulls.
            let rows = Vec::from_iter(items.iter().map(|item| u8::from(item.is_object())));
            let mut columns: BTreeMap<String, Vec<Value>> = BTreeMap::new();
            for item in items {
                let Value::Object(fields) = item else { continue };
                fields.into_iter().for_each(|(key, value)| columns.entry(key).or_default().push(value));
            }
            json!({ "$rows": rows, "$columns": pack(Value::from_iter(columns)) })
        }
        Value::Array(items) if items.len() >= LEAST_PACKED && items.iter().any(Value::is_string) => {
            let (mut distinct, mut known) = (Vec::new(), FxHashMap::default());
            let positions = Vec::from_iter(items.iter().map(|item| {
                *known.entry(item).or_insert_with(|| {
                    distinct.push(item);
                    distinct.len() - 1
                })
            }));
            json!({ "$distinct": distinct, "$positions": positions })
        }
        Value::Array(items) => items.into_iter().map(pack).collect(),
        plain => plain,
    }
}
