//! JSON lines: one object a row, with a key for each column.

use std::{borrow::Cow, collections::HashMap};

use serde_json::{Map, Value};

use super::{
    Budget, Fault, Origin, Row, Table,
    limits::{LONGEST_ROW, MOST_COLUMNS, too_long, too_wide},
};
use crate::values::print_list;

type Object = Map<String, Value>;

pub fn read(text: &str, budget: Budget) -> Result<Table, Fault> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    table(lines.map(|(number, line)| Ok((number, parse(number, line)?))), budget)
}

fn parse(number: usize, line: &str) -> Result<Object, Fault> {
    // Parsed, a line can take a hundred times its length.
    if line.len() > LONGEST_ROW {
        return Err(too_long(number));
    }
    serde_json::from_str(line).map_err(|error| {
        let problem = format!("bad JSON at character {}; write one object a line", error.column());
        Fault::new(problem).on_line(number)
    })
}

pub fn table(
    objects: impl Iterator<Item = Result<(usize, Object), Fault>>,
    budget: Budget,
) -> Result<Table, Fault> {
    let (mut table, mut columns) = (Table::new(Origin::Json, budget), HashMap::new());
    let (mut header, mut row) = (Row::default(), Row::default());
    for object in objects {
        let (line, object) = object?;
        row.line = line;
        for (key, value) in object {
            let nested = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            if nested.iter().any(Value::is_object) {
                let problem = "holds an object; give text, a number, a list of those, or null";
                return Err(Fault::new(problem).on_line(line).in_cell(&key, &value.to_string()));
            }
            let column = match columns.get(&key) {
                Some(&column) => column,
                None if columns.len() == MOST_COLUMNS => return Err(too_wide()),
                None => {
                    let column = columns.len();
                    header.put(column, &key, &mut table.budget)?;
                    columns.insert(key, column);
                    column
                }
            };
            row.put(column, &text_of(&value), &mut table.budget)?;
        }
        table.push(&mut row)?;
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
