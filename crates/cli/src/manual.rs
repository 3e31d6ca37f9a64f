//! The manual page, made from the same text as `--help`.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

/// One page for the command and all its subcommands.
pub fn page(command: Command) -> io::Result<Vec<u8>> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let (mut page, whole) = (Vec::new(), Man::new(command.clone()));
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_description_section(&mut page)?;
    verbatim(command.get_after_help(), &mut page)?;
    whole.render_options_section(&mut page)?;
    for subcommand in command.get_subcommands() {
        let (mut sections, part) = (Vec::new(), Man::new(subcommand.clone()));
        part.render_description_section(&mut sections)?;
        part.render_synopsis_section(&mut sections)?;
        part.render_options_section(&mut sections)?;
        writeln!(page, ".SH \"TREEPIE {}\"", subcommand.get_name().to_uppercase())?;
        page.extend(
            String::from_utf8_lossy(&sections)
                .replace(".SH DESCRIPTION\n", "")
                .replace(".SH ", ".SS ")
                .bytes(),
        );
        verbatim(subcommand.get_after_help(), &mut page)?;
    }
    Ok(page)
}

/// Examples and tables keep their lines and their spaces.
fn verbatim(text: Option<&impl ToString>, page: &mut Vec<u8>) -> io::Result<()> {
    let Some(text) = text else { return Ok(()) };
    let escaped = text.to_string().replace('\\', "\\e").replace('-', "\\-").replace('\'', "\\(aq");
    writeln!(page, ".PP\n.nf\n\\&{}\n.fi", escaped.replace('\n', "\n\\&"))
}
