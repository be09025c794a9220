//! One row. A cell that was not given takes no memory, however far away the next one is.

use super::{
    clean,
    limits::{Budget, LONGEST_ROW, MOST_COLUMNS, too_long, too_wide},
};
use crate::Fault;

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub line: usize,
    /// The number of columns that it reaches over.
    pub width: usize,
    text: String,
    /// By column.
    cells: Vec<Cell>,
}

/// A column, and where its value is in the row's text.
#[derive(Clone, Copy, Debug)]
struct Cell {
    column: u32,
    start: u32,
    end: u32,
}

impl Row {
    /// `None` if it was not given: an empty cell of a sheet, or a key that a JSON object lacks.
    pub fn cell(&self, column: usize) -> Option<&str> {
        self.find(column).ok().map(|index| self.text_of(self.cells[index]))
    }

    /// The cells that are not empty, each with its column.
    pub fn by_column(&self) -> impl Iterator<Item = (usize, &str)> {
        let cells = self.cells.iter().map(|&cell| (cell.column as usize, self.text_of(cell)));
        cells.filter(|(_, text)| !text.is_empty())
    }

    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.by_column().map(|(_, text)| text)
    }

    /// The only way in for a file's text, so that all of it is counted.
    pub(super) fn put(
        &mut self,
        column: usize,
        text: &str,
        budget: &mut Budget,
    ) -> Result<(), Fault> {
        if self.text.len() + text.len() > LONGEST_ROW {
            return Err(too_long(self.line));
        }
        budget.spend(1, text.len())?;
        let text = clean(text);
        if column >= MOST_COLUMNS {
            return if text.is_empty() { Ok(()) } else { Err(too_wide()) };
        }
        let start = self.text.len() as u32;
        self.text.push_str(&text);
        let cell = Cell { column: column as u32, start, end: self.text.len() as u32 };
        match self.find(column) {
            Ok(index) => self.cells[index] = cell,
            Err(index) => self.cells.insert(index, cell),
        }
        self.width = self.width.max(column + 1);
        Ok(())
    }

    /// Moves its cells to a row that has no space to spare, and keeps the space for the next line.
    pub(super) fn take(&mut self) -> Self {
        let row = self.clone();
        self.text.clear();
        self.cells.clear();
        self.width = 0;
        row
    }

    fn find(&self, column: usize) -> Result<usize, usize> {
        self.cells.binary_search_by_key(&column, |cell| cell.column as usize)
    }

    fn text_of(&self, cell: Cell) -> &str {
        &self.text[cell.start as usize..cell.end as usize]
    }
}
