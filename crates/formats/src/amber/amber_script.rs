//! Reads AmberScript.

use std::collections::HashMap;
use std::iter;

use treepie::Language;
use treepie_launch::limits::AMBER_FIELDS;

use super::check::{Expectation, Relation, Tolerance};
use super::layout::{Layout, Scalar};
use super::lines::{self, Lines, Words};
use super::pipeline_block;
use super::room::Room;
use super::script::{self, Action, Buffer, Parsed, Pipeline, Script, Shader, Step};

/// Gives the path and the contents of a file that the script names.
pub type Files<'a> = &'a dyn Fn(&str) -> Parsed<(String, Vec<u8>)>;

struct Parser<'a, 'text> {
    lines: &'a mut Lines<'text>,
    files: Files<'a>,
    room: &'a Room,
    /// Structs of structs can double their numbers with each line.
    fields: Room,
    script: Script,
    virtual_files: HashMap<&'text str, String>,
    /// Each under std430, then under std140.
    structs: HashMap<&'text str, [Layout; 2]>,
}

pub fn parse(lines: &mut Lines, files: Files, room: &Room) -> Parsed<Script> {
    let (script, virtual_files, structs) = Default::default();
    let mut parser =
        Parser { lines, files, room, fields: Room::new(AMBER_FIELDS), script, virtual_files, structs };
    while let Some(mut words) = parser.lines.statement() {
        parser.statement(&mut words)?;
        words.end()?;
    }
    Ok(parser.script)
}

impl Script {
    pub fn buffer_named(&self, name: &str) -> Parsed<usize> {
        position("buffer", self.buffers.iter().map(|buffer| &buffer.name), name)
    }

    pub fn shader_named(&self, name: &str) -> Parsed<usize> {
        position("shader", self.shaders.iter().map(|shader| &shader.name), name)
    }

    fn pipeline_named(&self, name: &str) -> Parsed<usize> {
        position("pipeline", self.pipelines.iter().map(|pipeline| &pipeline.name), name)
    }
}

fn position<'a>(kind: &str, mut names: impl Iterator<Item = &'a String>, name: &str) -> Parsed<usize> {
    names.position(|other| other == name).ok_or_else(|| format!("there is no {kind} `{name}`"))
}

fn fresh(name: &str, earlier: Parsed<usize>) -> Parsed<String> {
    if earlier.is_ok() { Err(format!("`{name}` is declared twice")) } else { Ok(name.into()) }
}

pub fn unsupported<T>(what: &str) -> Parsed<T> {
    Err(format!("`{what}` is not supported: only compute pipelines on buffers are"))
}

impl<'text> Parser<'_, 'text> {
    fn statement(&mut self, words: &mut Words<'text>) -> Parsed {
        match words.word("a command")? {
            "DEVICE_FEATURE" | "DEVICE_PROPERTY" | "DEVICE_EXTENSION" | "INSTANCE_EXTENSION" => {
                self.script.require(words.word("a name")?);
            }
            "SET" => {
                words.expect("ENGINE_DATA")?;
                words.expect("fence_timeout_ms")?;
                words.count()?;
            }
            "VIRTUAL_FILE" => {
                self.virtual_files.insert(words.word("a path")?.trim_matches('"'), self.lines.block_text()?);
            }
            "STRUCT" => self.structure(words)?,
            "SHADER" => self.shader(words)?,
            "BUFFER" => self.buffer(words)?,
            "PIPELINE" => match words.word("compute")? {
                "compute" => self.pipeline(words.word("a name")?, Pipeline::default())?,
                other => return unsupported(other),
            },
            "DERIVE_PIPELINE" => {
                let name = words.word("a name")?;
                words.expect("FROM")?;
                let parent = self.script.pipeline_named(words.word("a pipeline")?)?;
                self.pipeline(name, self.script.pipelines[parent].clone())?;
            }
            "REPEAT" => {
                let (line, count, mut steps) = (self.lines.number(), words.count()?, Vec::new());
                while let Some(mut words) = self.lines.in_block()? {
                    steps.push(self.step(words.word("a command")?, &mut words)?);
                    words.end()?;
                }
                self.script.steps.push(Step { line, action: Action::Repeat { count, steps } });
            }
            command => self.script.steps.push(self.step(command, words)?),
        }
        Ok(())
    }

    fn file(&self, words: &mut Words) -> Parsed<(String, Vec<u8>)> {
        let (path, bytes) = (self.files)(words.word("a file")?.trim_matches('"'))?;
        self.room.take(bytes.len()).map(|_| (path, bytes))
    }

    fn shader(&mut self, words: &mut Words) -> Parsed {
        match words.word("compute")? {
            "compute" | "multi" => {}
            stage => return unsupported(stage),
        }
        let name = words.word("a name")?;
        let name = fresh(name, self.script.shader_named(name))?;
        let format = words.word("a shader format")?;
        let language = match format {
            "GLSL" => Language::Glsl,
            "OPENCL-C" => Language::OpenClC,
            "SPIRV-ASM" => Language::SpirVAssembly,
            "SPIRV-HEX" | "SPIRV-BIN" => Language::SpirV,
            _ => return Err(format!("{format} shaders are not supported; GLSL, OpenCL C and SPIR-V are")),
        };
        if words.take("TARGET_ENV") {
            words.word("an environment")?;
        }
        let line = self.lines.number();
        let mut shader = if words.take("FILE") {
            let (file, bytes) = self.file(words)?;
            Shader { name, language, bytes, file: Some(file) }
        } else if words.take("VIRTUAL_FILE") {
            let file = words.word("a path")?.trim_matches('"');
            let text =
                self.virtual_files.get(file).ok_or_else(|| format!("there is no virtual file `{file}`"))?;
            Shader { name, language, bytes: text.clone().into(), file: Some(file.into()) }
        } else {
            Shader::inline(&name, language, &self.lines.block_text()?, line)
        };
        if format == "SPIRV-HEX" {
            shader.bytes = script::hexadecimal(&lines::text(&shader.bytes))?;
        }
        self.script.shaders.push(shader);
        Ok(())
    }

    fn layout(&self, name: &str, std140: bool) -> Parsed<Layout> {
        let declared = self.structs.get(name).map(|layouts| layouts[usize::from(std140)].clone());
        declared
            .or_else(|| Layout::amber(name, std140))
            .ok_or_else(|| format!("the type `{name}` is not supported"))
    }

    fn structure(&mut self, words: &mut Words<'text>) -> Parsed {
        let name = words.word("a name")?;
        let stride = words.take("STRIDE").then(|| words.count()).transpose()?;
        let mut members = [Vec::new(), Vec::new()];
        while let Some(mut words) = self.lines.in_block()? {
            let member_type = words.word("a type")?;
            words.word("a name")?;
            let [mut offset, mut array_stride, mut matrix_stride] = [None; 3];
            while let Ok(word) = words.word("an option") {
                *match word {
                    "OFFSET" => &mut offset,
                    "ARRAY_STRIDE" => &mut array_stride,
                    "MATRIX_STRIDE" => &mut matrix_stride,
                    _ => return Err(format!("expected OFFSET, ARRAY_STRIDE or MATRIX_STRIDE, not `{word}`")),
                } = Some(words.count()? as usize);
            }
            self.fields.take(self.layout(member_type, false)?.fields.len())?;
            for (std140, members) in [false, true].into_iter().zip(&mut members) {
                members
                    .push((self.layout(member_type, std140)?.strided(array_stride, matrix_stride)?, offset));
            }
        }
        let layout = |std140| {
            Layout::structure(&members[usize::from(std140)], stride.map(|size| size as usize), std140)
        };
        self.structs.insert(name, [layout(false)?, layout(true)?]);
        Ok(())
    }

    fn buffer(&mut self, words: &mut Words<'text>) -> Parsed {
        let name = words.word("a name")?;
        let name = fresh(name, self.script.buffer_named(name))?;
        if words.peek() == Some("FORMAT") {
            return unsupported("BUFFER ... FORMAT");
        }
        words.expect("DATA_TYPE")?;
        let type_name = words.word("a type")?;
        let layout = self.layout(type_name, !words.take("STD430") && words.take("STD140"))?;
        let bytes = match words.word("DATA or SIZE")? {
            "DATA" => {
                let mut values = words.scalars();
                while !words.take("END") {
                    words.end()?;
                    *words = self.lines.statement().ok_or("the data has no END")?;
                    values.extend(words.scalars());
                }
                layout.encode(values.len(), values, self.room)?
            }
            "SIZE" => self.initial_bytes(&layout, words.count()? as usize, words)?,
            "WIDTH" => {
                let width = words.count()? as usize;
                words.expect("HEIGHT")?;
                self.initial_bytes(&layout, width * words.count()? as usize, words)?
            }
            "FILE" => self.file_bytes(&layout, words)?,
            other => return Err(format!("expected DATA or SIZE, not `{other}`")),
        };
        self.script.buffers.push(Buffer { name, layout, bytes });
        Ok(())
    }

    fn initial_bytes(&self, layout: &Layout, items: usize, words: &mut Words) -> Parsed<Vec<u8>> {
        let count = items.saturating_mul(layout.fields.len());
        match words.word("FILL, SERIES_FROM or FILE")? {
            "FILL" => layout.encode(count, iter::repeat(words.scalar()?), self.room),
            "SERIES_FROM" => {
                let start = words.scalar()?;
                words.expect("INC_BY")?;
                let step = words.scalar()?;
                layout.encode(count, iter::successors(Some(start), |value| Some(value.plus(step))), self.room)
            }
            "FILE" => {
                let mut bytes = self.file_bytes(layout, words)?;
                self.room.grow(&mut bytes, layout.size_of(items))?;
                Ok(bytes)
            }
            other => Err(format!("expected FILL, SERIES_FROM or FILE, not `{other}`")),
        }
    }

    fn file_bytes(&self, layout: &Layout, words: &mut Words) -> Parsed<Vec<u8>> {
        if words.take("BINARY") {
            return Ok(self.file(words)?.1);
        }
        words.expect("TEXT")?;
        let (name, bytes) = self.file(words)?;
        let text = lines::text(&bytes);
        let (mut lines, mut values) = (Lines::new(&text), Vec::<Scalar>::new());
        while let Some(mut words) = lines.statement() {
            values.extend(words.scalars());
            words.end().map_err(|why| format!("{name}:{}: {why}", lines.number()))?;
        }
        layout.encode(values.len(), values, self.room)
    }

    fn pipeline(&mut self, name: &str, mut pipeline: Pipeline) -> Parsed {
        pipeline.name = fresh(name, self.script.pipeline_named(name))?;
        pipeline_block::parse(self.lines, &self.script, self.room, &mut pipeline)?;
        self.script.pipelines.push(pipeline);
        Ok(())
    }

    fn step(&self, command: &str, words: &mut Words) -> Parsed<Step> {
        let buffer = |words: &mut Words| self.script.buffer_named(words.word("a buffer")?);
        let action = match command {
            "RUN" => {
                words.take("TIMED_EXECUTION");
                let pipeline = self.script.pipeline_named(words.word("a pipeline")?)?;
                Action::Run { pipeline, groups: [words.count()?, words.count()?, words.count()?] }
            }
            "COPY" => {
                let from = buffer(words)?;
                words.expect("TO")?;
                Action::Copy { from, to: buffer(words)? }
            }
            "EXPECT" => match (buffer(words)?, words.word("IDX or EQ_BUFFER")?) {
                (buffer, "IDX") => {
                    Action::Expect { buffer, expectation: expectation(&self.script.buffers[buffer], words)? }
                }
                (actual, "EQ_BUFFER") => {
                    Action::Compare { actual, expected: buffer(words)?, error_limit: None }
                }
                (actual, "RMSE_BUFFER") => {
                    let expected = buffer(words)?;
                    words.expect("TOLERANCE")?;
                    Action::Compare { actual, expected, error_limit: Some(words.scalar()?.float()) }
                }
                (_, other) => return unsupported(other),
            },
            other => return unsupported(other),
        };
        Ok(Step { line: self.lines.number(), action })
    }
}

fn expectation(buffer: &Buffer, words: &mut Words) -> Parsed<Expectation> {
    let offset = words.count()? as usize;
    let relation = if words.take("TOLERANCE") {
        // Amber applies the first of several tolerances to every value.
        let first = words.word("a tolerance")?.parse()?;
        while !words.take("EQ") {
            words.word("EQ")?.parse::<Tolerance>()?;
        }
        Relation::Near(first)
    } else {
        words.word("a comparison")?.parse()?
    };
    Ok(Expectation { layout: buffer.layout.clone(), offset, relation, values: words.some_scalars()? })
}
