//! JSON lines: one object a row, with a key for each column.

use std::{borrow::Cow, collections::HashMap};

use serde_json::{Map, Value};

use super::{Fault, MOST_COLUMNS, Origin, Row, Table, clean, too_wide};
use crate::sheets::values::print_list;

pub fn read(text: &str) -> Result<Table, Fault> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    table(lines.map(|(number, line)| match serde_json::from_str(line) {
        Ok(object) => Ok((number, object)),
        Err(error) => {
            let problem =
                format!("bad JSON at character {}; write one object a line", error.column());
            Err(Fault::new(problem).on_line(number))
        }
    }))
}

pub fn table(
    objects: impl Iterator<Item = Result<(usize, Map<String, Value>), Fault>>,
) -> Result<Table, Fault> {
    let (mut table, mut header) = (Table::new(Origin::Json), Row { line: 0, cells: Vec::new() });
    let mut columns = HashMap::new();
    for object in objects {
        let (line, object) = object?;
        let mut cells = vec![None; header.cells.len()];
        for (key, value) in object {
            let nested = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            if nested.iter().any(Value::is_object) {
                let problem = "holds an object; give text, a number, a list of those, or null";
                return Err(Fault::new(problem).on_line(line).in_cell(&key, &value.to_string()));
            }
            let column = *columns.entry(key).or_insert_with_key(|key| {
                header.cells.push(Some(clean(key)));
                cells.push(None);
                cells.len() - 1
            });
            if column >= MOST_COLUMNS {
                return Err(too_wide());
            }
            cells[column] = Some(clean(&text_of(&value)));
        }
        table.push(Row { line, cells })?;
    }
    table.rows.insert(0, header);
    Ok(table)
}

/// A value as a sheet's cell would hold it.
pub fn text_of(value: &Value) -> Cow<'_, str> {
    match value {
        Value::Null => "".into(),
        Value::String(text) => text.into(),
        Value::Array(values) => print_list(&values.iter().map(text_of).collect::<Vec<_>>()).into(),
        other => other.to_string().into(),
    }
}
