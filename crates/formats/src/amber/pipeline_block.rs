//! Reads the body of an AmberScript `PIPELINE`.

use treepie::Specialization;

use super::amber_script::unsupported;
use super::layout::{self, Layout};
use super::lines::{Lines, Words};
use super::room::Room;
use super::script::{Bound, Given, ParameterName, Parsed, Pipeline, Script, SubgroupSize};

pub fn parse(lines: &mut Lines, script: &Script, room: &Room, pipeline: &mut Pipeline) -> Parsed {
    while let Some(mut words) = lines.in_block()? {
        match words.word("a command")? {
            "ATTACH" => attach(&mut words, script, pipeline)?,
            "BIND" => bind(&mut words, script, pipeline)?,
            "SUBGROUP" => {
                script.shader_named(words.word("a shader")?)?;
                subgroup(lines, pipeline)?;
            }
            "SET" => {
                words.expect("KERNEL")?;
                let parameter = parameter(&mut words)?;
                words.expect("AS")?;
                let name = words.word("a type")?;
                let layout = Layout::amber(name, false)
                    .ok_or_else(|| format!("the type `{name}` is not supported"))?;
                let values = words.some_scalars()?;
                pipeline
                    .arguments
                    .push((parameter, Given::Bytes(layout.encode(values.len(), values, room)?)));
            }
            "SHADER_OPTIMIZATION" | "COMPILE_OPTIONS" => {
                script.shader_named(words.word("a shader")?)?;
                while let Some(mut words) = lines.in_block()? {
                    pipeline.flags.extend(std::iter::from_fn(|| words.word("a flag").ok()).map(String::from));
                }
            }
            other => return unsupported(other),
        }
        words.end()?;
    }
    Ok(())
}

fn attach(words: &mut Words, script: &Script, pipeline: &mut Pipeline) -> Parsed {
    pipeline.shader = Some(script.shader_named(words.word("a shader")?)?);
    pipeline.entry_point = None;
    pipeline.specializations.clear();
    if words.take("TYPE") {
        words.expect("compute")?;
    }
    if words.take("ENTRY_POINT") {
        pipeline.entry_point = Some(words.word("a name")?.into());
    }
    while words.take("SPECIALIZE") {
        let id = words.count()?;
        words.expect("AS")?;
        let name = words.word("a type")?;
        let element = layout::scalar(name).ok_or_else(|| format!("`{name}` is not a scalar type"))?;
        pipeline.specializations.push((id.to_string(), Specialization::Bits(words.scalar()?.bits(element))));
    }
    Ok(())
}

fn parameter(words: &mut Words) -> Parsed<ParameterName> {
    if words.take("ARG_NUMBER") {
        return Ok(ParameterName::Numbered(words.count()? as usize));
    }
    words.expect("ARG_NAME")?;
    Ok(ParameterName::Named(words.word("a name")?.into()))
}

fn bind(words: &mut Words, script: &Script, pipeline: &mut Pipeline) -> Parsed {
    match words.word("BUFFER")? {
        "BUFFER" | "BUFFER_ARRAY" => {}
        other => return unsupported(other),
    }
    let mut parts = Vec::new();
    while parts.is_empty() || !matches!(words.peek(), Some("AS" | "KERNEL")) {
        parts.push(Bound {
            buffer: script.buffer_named(words.word("a buffer, then AS")?)?,
            offset: 0,
            range: None,
        });
    }
    match if words.take("AS") { words.word("a kind of buffer")? } else { "storage" } {
        "push_constant" => {
            pipeline.push_constants = Some(parts[0].buffer);
            return Ok(());
        }
        "storage" | "uniform" | "storage_dynamic" | "uniform_dynamic" => {}
        other => return unsupported(other),
    }
    if words.take("KERNEL") {
        pipeline.arguments.push((parameter(words)?, Given::Buffer(parts[0].buffer)));
        return Ok(());
    }
    words.expect("DESCRIPTOR_SET")?;
    let set = words.count()?;
    words.expect("BINDING")?;
    let binding = words.count()?;
    while words.take("OFFSET") || words.take("DESCRIPTOR_OFFSET") {
        for part in &mut parts {
            part.offset = part.offset.saturating_add(words.count()?);
        }
    }
    if words.take("DESCRIPTOR_RANGE") {
        for part in &mut parts {
            const WHOLE_SIZE: &str = "-1";
            part.range = (!words.take(WHOLE_SIZE)).then(|| words.count()).transpose()?;
        }
    }
    pipeline.bindings.retain(|place, _| place[..2] != [set, binding]);
    pipeline.bindings.extend((0..).zip(parts).map(|(element, part)| ([set, binding, element], part)));
    Ok(())
}

fn subgroup(lines: &mut Lines, pipeline: &mut Pipeline) -> Parsed {
    while let Some(mut words) = lines.in_block()? {
        match words.word("a setting")? {
            // Subgroups are always filled in order, and have one size.
            "FULLY_POPULATED" | "VARYING_SIZE" => drop(words.word("on or off")?),
            "REQUIRED_SIZE" if words.take("MIN") => pipeline.subgroup_size = Some(SubgroupSize::Least),
            "REQUIRED_SIZE" if words.take("MAX") => pipeline.subgroup_size = Some(SubgroupSize::Most),
            "REQUIRED_SIZE" => pipeline.subgroup_size = Some(SubgroupSize::Exactly(words.count()?)),
            other => return Err(format!("`{other}` is not a setting of SUBGROUP")),
        }
        words.end()?;
    }
    Ok(())
}
