//! A table, and how it is written for a terminal, in Markdown and in LaTeX. Whatever its cells hold stays text.

/// A LaTeX column with a longer cell than this wraps.
const LONG_CELL: usize = 40;
/// A LaTeX table with more rows than this breaks across pages.
const LONG_TABLE: usize = 30;
const SIGNIFICANT: f64 = 0.05;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    pub text: String,
    /// Follows the text, less loudly.
    pub detail: String,
    pub marked: bool,
    pub starred: bool,
    /// Why something in it is not defined.
    pub reason: Option<&'static str>,
}

impl Cell {
    pub fn undefined(reason: &'static str) -> Self {
        Self { reason: Some(reason), .."not defined".into() }
    }

    /// A difference with its p-value, marked if that is under 0.05.
    pub fn tested(difference: String, p: f64) -> Self {
        let is_nothing = difference.chars().all(|c| "+-0.".contains(c));
        let difference = if is_nothing { difference.trim_start_matches(['+', '-']) } else { &difference };
        let detail = if p < 0.001 { "(p < 0.001)".to_owned() } else { format!("(p = {p:.3})") };
        Self { detail, marked: p < SIGNIFICANT, ..difference.into() }
    }

    pub fn headline(&self) -> String {
        format!("{}{}", one_line(&self.text), if self.starred { "*" } else { "" })
    }

    fn written(&self, escape: fn(&str) -> String, [open, close]: [&str; 2]) -> String {
        let [open, close] = if self.marked { [open, close] } else { [""; 2] };
        format!("{open}{}{close} {}", escape(&self.headline()), escape(&self.detail)).trim_end().to_owned()
    }
}

impl<T: AsRef<str>> From<T> for Cell {
    fn from(text: T) -> Self {
        Self { text: text.as_ref().to_owned(), ..Self::default() }
    }
}

pub struct Table {
    pub title: &'static str,
    pub note: &'static str,
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

pub fn one_line(text: &str) -> String {
    text.split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

fn markdown(text: &str) -> String {
    let escaped = |c: char| "\\`*_[]<>|&~#$!".contains(c).then_some('\\').into_iter().chain([c]);
    one_line(text).chars().flat_map(escaped).collect()
}

fn latex(text: &str) -> String {
    let escaped = |c: char| match c {
        '#' | '$' | '%' | '&' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => "\\textbackslash{}".to_owned(),
        '~' => "\\textasciitilde{}".to_owned(),
        '^' => "\\textasciicircum{}".to_owned(),
        '<' => "\\textless{}".to_owned(),
        '>' => "\\textgreater{}".to_owned(),
        '|' => "\\textbar{}".to_owned(),
        // At the start of a row, they would be read as part of the line break before it.
        '[' | '*' => format!("{{{c}}}"),
        _ => c.to_string(),
    };
    one_line(text).chars().map(escaped).collect()
}

impl Table {
    /// The note, and why each figure that is not defined is not.
    pub fn footnote(&self) -> String {
        let mut reasons: Vec<&str> = self.rows.iter().flatten().filter_map(|cell| cell.reason).collect();
        reasons.sort_unstable();
        reasons.dedup();
        let why = (!reasons.is_empty()).then(|| format!(" Not defined where {}.", reasons.join("; or where ")));
        format!("{}{}", self.note, why.unwrap_or_default())
    }

    /// The header first.
    fn grid(&self, escape: fn(&str) -> String, marks: [&str; 2]) -> Vec<Vec<String>> {
        let rows = self.rows.iter().map(|row| row.iter().map(|cell| cell.written(escape, marks)).collect());
        [self.header.iter().map(|heading| escape(heading)).collect()].into_iter().chain(rows).collect()
    }

    fn widths(&self, grid: &[Vec<String>]) -> Vec<usize> {
        let width = |column: usize| grid.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        (0..self.header.len()).map(width).collect()
    }

    pub fn to_plain(&self) -> String {
        let grid = self.grid(one_line, ["[", "]"]);
        let widths = self.widths(&grid);
        let line = |row: &Vec<String>| {
            let cells =
                row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:<0$}", (*width).min(2 * LONG_CELL)));
            cells.collect::<String>().trim_end().to_owned() + "\n"
        };
        format!("{}\n{}{}\n", self.title, grid.iter().map(line).collect::<String>(), self.footnote())
    }

    fn to_markdown(&self) -> String {
        let mut grid = self.grid(markdown, ["**", "**"]);
        grid.insert(1, vec!["---".to_owned(); self.header.len()]);
        let rows: String = grid.iter().map(|row| format!("| {} |\n", row.join(" | "))).collect();
        format!("## {}\n\n{rows}\n{}\n", self.title, self.footnote())
    }

    fn to_latex(&self) -> String {
        let is_long: Vec<bool> = self.widths(&self.grid(one_line, [""; 2])).iter().map(|it| *it > LONG_CELL).collect();
        let long = is_long.iter().filter(|long| **long).count();
        let room = (0.9 - 0.13 * (is_long.len() - long) as f64).max(0.3) / long.max(1) as f64;
        let column = |long: &bool| if *long { format!("p{{{room:.2}\\linewidth}}") } else { "l".to_owned() };
        let rows: Vec<_> = self.grid(latex, ["\\textbf{", "}"]).iter().map(|row| row.join(" & ") + " \\\\\n").collect();
        let columns: String = is_long.iter().map(column).collect();
        let body = format!("\\toprule\n{}\\midrule\n{}\\bottomrule\n", rows[0], rows[1..].concat());
        let caption = format!("\\caption{{{}. {}}}\n", self.title, latex(&self.footnote()));
        if self.rows.len() > LONG_TABLE {
            return format!("{{\\small\n\\begin{{longtable}}{{{columns}}}\n{body}{caption}\\end{{longtable}}}}\n");
        }
        format!(
            "\\begin{{table*}}\n\\centering\\small\n\\begin{{tabular}}{{{columns}}}\n{body}\\end{{tabular}}\n{caption}\\end{{table*}}\n"
        )
    }
}

/// In LaTeX, or else in Markdown.
pub fn document(tables: &[Table], notes: &[String], is_latex: bool) -> String {
    let parts: Vec<String> = if is_latex {
        let notes = notes.iter().map(|note| format!("% Note: {}\n", latex(note)));
        let needs = "% Needs \\usepackage{booktabs,longtable}.\n".to_owned();
        [needs].into_iter().chain(notes).chain(tables.iter().map(Table::to_latex)).collect()
    } else {
        let notes = notes.iter().map(|note| format!("Note: {}.\n", markdown(note)));
        tables.iter().map(Table::to_markdown).chain(notes).collect()
    };
    parts.join("\n")
}
