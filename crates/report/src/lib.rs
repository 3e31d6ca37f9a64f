//! Shows a kernel's author where the cost is. Internal to Treepie: use `treepie report`.
//!
//! A [`Subject`] is an input that has been compiled or loaded. Its binary is decoded into one form for all machines
//! (`machine`), from which control flow, register pressure and occupancy follow, so any compiler's code gets them.
//! Our own compiler's trace adds the IR and the reasons for its choices, and a [`Run`] adds what each instruction cost.
//! The result is plain data (`model`): the JSON is that data, and the page is that data beside the files in `page/`.

mod debug_lines;
mod describe;
mod findings;
mod flow;
mod ir;
mod machine;
mod model;
mod occupancy;
mod page;
mod pressure;
mod sources;
mod subject;

pub use describe::Run;
pub use model::{Program, Report};
pub use subject::Subject;

impl Report {
    /// Of one program, or of two to be compared.
    pub fn new(programs: Vec<Program>) -> Self {
        Self { format: model::FORMAT, version: env!("CARGO_PKG_VERSION"), programs }
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is text") + "\n"
    }

    /// One HTML file that needs nothing else.
    pub fn to_page(&self) -> String {
        page::page(serde_json::to_value(self).expect("every key is text"))
    }
}
