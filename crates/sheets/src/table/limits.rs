//! How much a file may come to. Everything is counted before it is kept in memory.

use crate::Fault;

pub const LARGEST_FILE: usize = 128 << 20;
pub(super) const LONGEST_ROW: usize = 1 << 20;
const MOST_ROWS: usize = 1_000_000;
pub(super) const MOST_COLUMNS: usize = 1000;
const MOST_CELLS: usize = 20_000_000;
/// What a cell costs besides its text.
const CELL_BYTES: usize = 12;
/// About what a row costs once it has become a record, however little it says.
const ROW_BYTES: usize = 500;

/// A workbook of real records unpacks to about ten times its size.
const MOST_GROWTH: usize = 200;
/// Any file may grow to this, however small it is.
const ALWAYS_ALLOWED: usize = 32 << 20;

/// The rows, cells and text that one file has come to so far.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    file_bytes: usize,
    rows: usize,
    cells: usize,
    text_bytes: usize,
}

impl Budget {
    pub(super) fn for_file_of(file_bytes: usize) -> Self {
        Self { file_bytes, rows: 0, cells: 0, text_bytes: 0 }
    }

    pub(super) fn spend_row(&mut self) -> Result<(), Fault> {
        // The header comes on top.
        if self.rows > MOST_ROWS {
            return Err(too_large(&format!("{MOST_ROWS} rows")));
        }
        self.rows += 1;
        self.spend(0, 0)
    }

    /// Text that several cells share counts for each of them.
    pub fn spend(&mut self, cells: usize, text_bytes: usize) -> Result<(), Fault> {
        self.cells = self.cells.saturating_add(cells);
        self.text_bytes = self.text_bytes.saturating_add(text_bytes);
        if self.cells > MOST_CELLS {
            return Err(too_large(&format!("{MOST_CELLS} cells")));
        } else if self.text_bytes > LARGEST_FILE {
            return Err(too_large(&format!("{} MB of text", LARGEST_FILE >> 20)));
        }
        self.check_growth(self.text_bytes + self.cells * CELL_BYTES + self.rows * ROW_BYTES)
    }

    /// Whether the file may come to this many bytes in memory, or unpacked.
    pub(super) fn check_growth(&self, bytes: usize) -> Result<(), Fault> {
        if bytes <= ALWAYS_ALLOWED.max(self.file_bytes * MOST_GROWTH) {
            return Ok(());
        }
        Err(Fault::new(format!(
            "the file grows to over {} MB when read, and to over {MOST_GROWTH} times its size; \
             remove rows and long text that repeat, or save a workbook as CSV",
            ALWAYS_ALLOWED >> 20
        )))
    }
}

pub(super) fn too_large(limit: &str) -> Fault {
    Fault::new(format!("the file is over the limit of {limit}; split it, and import each part"))
}

pub(super) fn too_long(line: usize) -> Fault {
    let problem = format!(
        "the row is over the limit of {} MB; \
         give each record a line of its own, and shorten long cells",
        LONGEST_ROW >> 20
    );
    Fault::new(problem).on_line(line)
}

pub(super) fn too_wide() -> Fault {
    Fault::new(format!(
        "the file has over {MOST_COLUMNS} columns; remove those that are not needed"
    ))
}
