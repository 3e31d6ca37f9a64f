//! Reads VkScript, Amber's older form.

use std::collections::BTreeMap;

use treepie::Language;

use super::amber_script::unsupported;
use super::check::{DEFAULT_TOLERANCE, Expectation, Relation, Tolerance};
use super::layout::Layout;
use super::lines::{Lines, Words};
use super::room::Room;
use super::script::{self, Action, Bound, Buffer, Parsed, Pipeline, Script, Shader, Step};

/// A script has one shader and one set of buffers. Each entry point gets a pipeline of them.
struct Parser<'a> {
    room: &'a Room,
    script: Script,
    bindings: BTreeMap<[u32; 3], Bound>,
    push_constants: Option<usize>,
    /// Buffers with a size, which Amber counts in items of the type that they are used with.
    sizes: Vec<(usize, usize)>,
    tolerance: Tolerance,
}

pub fn parse(lines: &mut Lines, room: &Room) -> Parsed<Script> {
    let (script, bindings, push_constants, sizes) = Default::default();
    let mut parser = Parser { room, script, bindings, push_constants, sizes, tolerance: DEFAULT_TOLERANCE };
    parser.script.pipelines.push(Pipeline::default());
    let mut section = String::new();
    while let Some(mut words) = lines.statement() {
        if words.peek().is_some_and(|word| word.starts_with('[')) {
            section = Vec::from_iter(std::iter::from_fn(|| words.word("a section").ok())).join(" ");
            parser.open_section(&section, lines)?;
            continue;
        }
        match section.as_str() {
            "[require]" => parser.script.require(words.word("a feature")?),
            "[test]" => {
                let action = parser.command(&mut words)?;
                parser.script.steps.extend(action.map(|action| Step { line: lines.number(), action }));
                words.end()?;
            }
            _ => return Err("expected a [section] of VkScript, or #!amber on the first line".into()),
        }
    }
    parser.finish()
}

impl Parser<'_> {
    fn open_section(&mut self, section: &str, lines: &mut Lines) -> Parsed {
        let language = match section {
            "[require]" | "[test]" => return Ok(()),
            "[comment]" => None,
            "[compute shader]" => Some(Language::Glsl),
            "[compute shader spirv]" => Some(Language::SpirVAssembly),
            "[compute shader spirv hex]" => Some(Language::SpirV),
            _ => return unsupported(section),
        };
        let line = lines.number();
        // GLSL's attributes start with two brackets.
        let text = lines.text_until(|line| line.starts_with('[') && !line.starts_with("[["));
        if let Some(language) = language {
            let mut shader = Shader::inline("compute", language, &text, line);
            if language == Language::SpirV {
                shader.bytes = script::hexadecimal(&text)?;
            }
            self.script.shaders = vec![shader];
        }
        Ok(())
    }

    fn command(&mut self, words: &mut Words) -> Parsed<Option<Action>> {
        Ok(Some(match words.word("a command")? {
            "compute" if words.take("entrypoint") => {
                let entry_point = Some(words.word("a name")?.into());
                self.script.pipelines.push(Pipeline { entry_point, ..Pipeline::default() });
                return Ok(None);
            }
            "compute" => {
                let groups = [words.count()?, words.count()?, words.count()?];
                Action::Run { pipeline: self.script.pipelines.len() - 1, groups }
            }
            "ssbo" => {
                let buffer = self.bound_buffer(words)?;
                if !words.take("subdata") {
                    self.sizes.push((buffer, words.count()? as usize));
                    return Ok(None);
                }
                self.write(buffer, false, words)?
            }
            "uniform" if words.take("ubo") => {
                let buffer = self.bound_buffer(words)?;
                self.write(buffer, true, words)?
            }
            "uniform" => {
                let buffer = self.push_constants.unwrap_or_else(|| self.new_buffer("push constants"));
                self.push_constants = Some(buffer);
                self.write(buffer, false, words)?
            }
            "tolerance" => {
                self.tolerance = words.word("a tolerance")?.parse()?;
                while let Ok(word) = words.word("a tolerance") {
                    word.parse::<Tolerance>()?;
                }
                return Ok(None);
            }
            "probe" if words.take("ssbo") => {
                let layout = layout(words, false)?;
                let buffer = self.bound_buffer(words)?;
                self.used_as(buffer, &layout);
                let offset = words.count()? as usize;
                let relation = if words.take("~=") {
                    Relation::Near(self.tolerance)
                } else {
                    words.word("a comparison")?.parse()?
                };
                Action::Expect {
                    buffer,
                    expectation: Expectation { layout, offset, relation, values: words.some_scalars()? },
                }
            }
            other => return unsupported(other),
        }))
    }

    fn new_buffer(&mut self, name: &str) -> usize {
        self.script.buffers.push(Buffer { name: name.into(), layout: Layout::bytes(), bytes: Vec::new() });
        self.script.buffers.len() - 1
    }

    /// The buffer at `BINDING` or `SET:BINDING`.
    fn bound_buffer(&mut self, words: &mut Words) -> Parsed<usize> {
        let word = words.word("a binding")?;
        let (set, binding) = word.split_once(':').unwrap_or(("0", word));
        let number = |text: &str| text.parse().map_err(|_| format!("`{word}` is not a binding"));
        let place = [number(set)?, number(binding)?, 0];
        if !self.bindings.contains_key(&place) {
            let buffer = self.new_buffer(&format!("{set}:{binding}"));
            self.bindings.insert(place, Bound { buffer, offset: 0, range: None });
        }
        Ok(self.bindings[&place].buffer)
    }

    fn used_as(&mut self, buffer: usize, layout: &Layout) {
        let known = &mut self.script.buffers[buffer].layout;
        if *known == Layout::bytes() {
            known.clone_from(layout);
        }
    }

    fn write(&mut self, buffer: usize, std140: bool, words: &mut Words) -> Parsed<Action> {
        let layout = layout(words, std140)?;
        self.used_as(buffer, &layout);
        let offset = words.count()? as usize;
        let values = words.some_scalars()?;
        Ok(Action::Write { buffer, offset, bytes: layout.encode(values.len(), values, self.room)? })
    }

    fn finish(mut self) -> Parsed<Script> {
        for (buffer, items) in self.sizes {
            let buffer = &mut self.script.buffers[buffer];
            self.room.grow(&mut buffer.bytes, buffer.layout.size_of(items))?;
        }
        // A buffer has its final size from the start.
        for step in &self.script.steps {
            if let Action::Write { buffer, offset, bytes } = &step.action {
                self.room.grow(&mut self.script.buffers[*buffer].bytes, offset + bytes.len())?;
            }
        }
        for pipeline in &mut self.script.pipelines {
            pipeline.shader = self.script.shaders.first().map(|_| 0);
            pipeline.bindings.clone_from(&self.bindings);
            pipeline.push_constants = self.push_constants;
        }
        Ok(self.script)
    }
}

fn layout(words: &mut Words, std140: bool) -> Parsed<Layout> {
    let name = words.word("a type")?;
    Layout::glsl(name, std140).ok_or_else(|| format!("the type `{name}` is not supported"))
}
