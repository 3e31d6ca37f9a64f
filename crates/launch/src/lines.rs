//! The source lines of machine code.

/// Where in the source each stretch of code comes from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineTable {
    pub files: Vec<String>,
    /// In rising order of offset. Each row holds until the next.
    pub rows: Vec<LineRow>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineRow {
    pub offset: u32,
    /// An index into [`LineTable::files`].
    pub file: u32,
    /// 0 for code that has no source line.
    pub line: u32,
}

impl LineTable {
    /// Says where the code from `offset` on comes from, unless the last row says so already.
    pub fn note(&mut self, offset: u32, file: u32, line: u32) {
        if self.rows.last().map_or((0, 0), |row| (row.file, row.line)) != (file, line) {
            self.rows.push(LineRow { offset, file, line });
        }
    }

    /// The file and line of the instruction at `offset`.
    pub fn find(&self, offset: u32) -> Option<(&str, u32)> {
        let row = self.rows[..self.rows.partition_point(|row| row.offset <= offset)].last()?;
        let file = self.files.get(row.file as usize)?;
        (row.line != 0).then_some((file, row.line))
    }
}
