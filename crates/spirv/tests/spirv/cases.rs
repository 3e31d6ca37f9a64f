//! Runs the cases in `tests/cases`.
//!
//! A file starts with a module that has the holes `; DECLARATIONS` and `; BODY`. Each case starts at `; case`, and
//! its lines fill the second hole, or the first up to a line `; body`. Its comments say what must come of it:
//! `error:` is the whole message, and `has:` and `lacks:` are looked for in the IR's text. `spec:`, `kernel:`
//! and `robust:` set options.

use treepie_spirv::{Options, Specialisation, read_each};

pub struct Case {
    title: String,
    pub text: String,
    pub options: Options,
    expectations: Vec<(String, String)>,
}

impl Case {
    fn new(frame: &str, case: &str) -> Self {
        let (title, lines) = case.split_once('\n').unwrap();
        let (declarations, body) = lines.split_once("; body\n").unwrap_or(("", lines));
        let code = |lines: &str| {
            lines
                .lines()
                .filter(|line| !line.is_empty() && !line.starts_with(';'))
                .collect::<Vec<_>>()
                .join("\n")
        };
        let text = frame.replace("; DECLARATIONS", &code(declarations)).replace("; BODY", &code(body));
        let (mut options, mut expectations) = (Options::default(), Vec::new());
        for (key, value) in lines.lines().filter_map(|line| line.strip_prefix("; ")?.split_once(": ")) {
            match (key, value.split_once('=')) {
                ("spec", Some((id, value))) => {
                    options.specialisation.push((id.parse().unwrap(), Specialisation::Text(value.into())))
                }
                ("kernel", _) => options.kernel = Some(value.into()),
                ("robust", _) => options.robust = value == "yes",
                _ => expectations.push((key.into(), value.into())),
            }
        }
        Self { title: title.into(), text, options, expectations }
    }

    fn complaints(&self) -> Vec<String> {
        let (ir, errors) = match read_each(self.text.as_bytes(), &self.options) {
            Ok(reading) => {
                treepie_ir::validate(&reading.module)
                    .unwrap_or_else(|failures| panic!("{}: {failures}", self.title));
                (reading.module.to_string(), reading.refused)
            }
            Err(error) => (String::new(), vec![error]),
        };
        let errors: Vec<String> = errors.iter().map(ToString::to_string).collect();
        let expected =
            |wanted| self.expectations.iter().filter(move |(key, _)| key == wanted).map(|(_, value)| value);
        let mut complaints = Vec::new();
        if self.expectations.is_empty() || !expected("error").eq(&errors) {
            complaints.push(format!("the errors are {errors:#?}"));
        }
        complaints.extend(
            expected("has").filter(|text| !ir.contains(*text)).map(|text| format!("no `{text}` in\n{ir}")),
        );
        complaints.extend(
            expected("lacks").filter(|text| ir.contains(*text)).map(|text| format!("`{text}` in\n{ir}")),
        );
        complaints.into_iter().map(|complaint| format!("{}: {complaint}", self.title)).collect()
    }
}

pub fn all() -> Vec<Case> {
    let cases_of = |(_, file): (_, String)| {
        let (frame, cases) = file.split_once("\n; case ").unwrap();
        cases.split("\n; case ").map(|case| Case::new(frame, case)).collect::<Vec<_>>()
    };
    crate::files("tests/cases").into_iter().flat_map(cases_of).collect()
}

#[test]
fn each_case_gives_what_its_comments_say() {
    let complaints: Vec<String> = all().iter().flat_map(Case::complaints).collect();
    assert!(complaints.is_empty(), "{}", complaints.join("\n"));
}
