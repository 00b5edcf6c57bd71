//! Tables that fit the width of the output without losing any text.
//!
//! A table that is too wide first gets narrower gaps, and then wraps its widest cells. If that is
//! not enough, its widest columns move below each row, as `HEADER: value`. The first column names
//! the row, so it is never wrapped or moved. A column whose cells are all empty is left out.

use crate::print::plain;
use crate::wrap::{self, WIDTH};
use unicode_width::UnicodeWidthStr;

const WIDE_GAP: usize = 3;
const NARROW_GAP: usize = 2;
/// Sentences are hard to read in a column that is narrower than this.
const NARROWEST_WRAPPED: usize = 24;

pub struct Table {
    headers: Vec<&'static str>,
    rows: Vec<Vec<String>>,
    /// For each row, the lines that follow it.
    below: Vec<String>,
}

struct Column {
    index: usize,
    width: usize,
    /// The least width to which the column can be wrapped.
    min_width: usize,
}

impl Table {
    pub fn new(headers: &[&'static str]) -> Table {
        Table {
            headers: headers.to_vec(),
            rows: Vec::new(),
            below: Vec::new(),
        }
    }

    /// Adds a row, which must have a cell for each header.
    pub fn row(&mut self, cells: Vec<String>) {
        debug_assert_eq!(cells.len(), self.headers.len());
        self.rows
            .push(cells.iter().map(|cell| plain(cell)).collect());
        self.below.push(String::new());
    }

    /// Adds lines below the last row. The lines must come from `wrap`, which makes them safe to print.
    pub fn below_row(&mut self, lines: &str) {
        if let Some(below) = self.below.last_mut() {
            below.push_str(lines);
        }
    }

    /// Returns an empty string for a table without rows.
    pub fn render(&self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let mut columns = self.measure();
        let moved_below = remove_widest_until_fit(&mut columns);
        let gap = shrink_to_fit(&mut columns);

        let mut text = render_row(&self.headers, &columns, gap);
        for (row, below) in self.rows.iter().zip(&self.below) {
            text += &render_row(row, &columns, gap);
            for &index in &moved_below {
                if !row[index].is_empty() {
                    text +=
                        &wrap::labelled(&format!("  {}: ", self.headers[index]), &row[index], 4);
                }
            }
            text += below;
        }
        text
    }

    fn measure(&self) -> Vec<Column> {
        let mut columns = Vec::new();
        for (index, header) in self.headers.iter().enumerate() {
            let (mut widest_cell, mut widest_word) = (0, 0);
            for row in &self.rows {
                widest_cell = widest_cell.max(row[index].width());
                for word in wrap::words(&row[index], usize::MAX) {
                    widest_word = widest_word.max(word.width());
                }
            }
            let width = widest_cell.max(header.width());
            let min_width = if index == 0 {
                width
            } else {
                widest_word.max(width.min(NARROWEST_WRAPPED))
            };
            if index == 0 || widest_cell > 0 {
                columns.push(Column {
                    index,
                    width: width.min(WIDTH).max(min_width),
                    min_width,
                });
            }
        }
        columns
    }
}

fn total_width(columns: &[Column], width: fn(&Column) -> usize, gap: usize) -> usize {
    columns.iter().map(width).sum::<usize>() + gap * (columns.len() - 1)
}

/// Removes the columns that cannot fit even when wrapped. Returns their indexes, in order.
fn remove_widest_until_fit(columns: &mut Vec<Column>) -> Vec<usize> {
    let mut removed = Vec::new();
    while total_width(columns, |column| column.min_width, NARROW_GAP) > WIDTH
        && let Some(widest) = (1..columns.len()).max_by_key(|&at| columns[at].min_width)
    {
        removed.push(columns.remove(widest).index);
    }
    removed.sort_unstable();
    removed
}

/// Narrows the widest columns until the table fits. Returns the gap to put between columns.
fn shrink_to_fit(columns: &mut [Column]) -> usize {
    if total_width(columns, |column| column.width, WIDE_GAP) <= WIDTH {
        return WIDE_GAP;
    }
    while total_width(columns, |column| column.width, NARROW_GAP) > WIDTH
        && let Some(widest) = columns
            .iter_mut()
            .filter(|column| column.width > column.min_width)
            .max_by_key(|column| column.width)
    {
        widest.width -= 1;
    }
    NARROW_GAP
}

fn render_row(row: &[impl AsRef<str>], columns: &[Column], gap: usize) -> String {
    let cells: Vec<Vec<String>> = columns
        .iter()
        .map(|column| wrap::lines(row[column.index].as_ref(), column.width))
        .collect();
    let height = cells.iter().map(Vec::len).max().unwrap_or(0);
    let mut text = String::new();
    for number in 0..height {
        let mut line = String::new();
        for (column, cell) in columns.iter().zip(&cells) {
            let part = cell.get(number).map_or("", String::as_str);
            line += part;
            line += &" ".repeat((column.width + gap).saturating_sub(part.width()));
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

/// Makes the cells of a row from values of any types that implement `Display`.
macro_rules! cells {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(crate) use cells;

#[cfg(test)]
mod tests {
    use super::*;

    fn render(row: Vec<String>) -> String {
        let mut table = Table::new(&["POD", "NODE", "GPUS", "REASON"]);
        table.row(row);
        table.render()
    }

    #[test]
    fn an_empty_column_is_left_out() {
        let expected = "POD   NODE   GPUS\na     b      8\n";
        assert_eq!(render(cells!["a", "b", 8, ""]), expected);
    }

    #[test]
    fn a_long_sentence_wraps_in_its_column() {
        let text = render(cells!["a", "b", 8, ["word"; 40].join(" ")]);
        assert_eq!(text.matches("word").count(), 40);
        assert!(text.lines().all(|line| line.len() <= WIDTH));
        assert!(text.lines().skip(1).all(|line| line.find('w') == Some(17)));
    }

    #[test]
    fn a_name_that_does_not_fit_moves_below_its_row() {
        let (pod, node) = ("p".repeat(60), "n".repeat(60));
        let text = render(cells![pod, node, 8, "full"]);
        let expected = format!("{pod}   8      full\n  NODE: {node}\n");
        assert!(text.ends_with(&expected), "{text}");
    }
}
