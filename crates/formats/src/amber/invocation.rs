//! The options, arguments and work-group size that a pipeline gives its kernel.

use std::collections::BTreeMap;

use treepie::{Kernel, Options, Parameter, ParameterKind, Specialization};

use super::script::{Bound, Buffer, Given, ParameterName, Parsed, Pipeline, SubgroupSize};
use crate::data::Argument;

impl Pipeline {
    pub fn entry_point(&self) -> &str {
        self.entry_point.as_deref().unwrap_or("main")
    }

    pub fn options(&self, common: &Options) -> Options {
        let mut options = common.clone();
        let widths = options.target.simd_widths();
        options.kernel = Some(self.entry_point().into());
        // The other flags tune other compilers, and do not change what the shader computes.
        let mut flags = self.flags.iter().map(String::as_str);
        while let Some(flag) = flags.next() {
            options.clamp_indices |= flag == "--graphics-robust-access";
            options.opencl_standard =
                flag.strip_prefix("-cl-std=").map(String::from).or(options.opencl_standard);
            let define = if flag == "-D" { flags.next() } else { flag.strip_prefix("-D") };
            options.defines.extend(define.map(String::from));
        }
        options.specializations.clone_from(&self.specializations);
        let arrays = self.bindings.keys().map(|&[set, binding, element]| ((set, binding), element + 1));
        // Elements come in order, so each array keeps the count of its last.
        options.descriptor_counts = BTreeMap::from_iter(arrays).into_iter().collect();
        options.simd = match self.subgroup_size {
            None => options.simd,
            Some(SubgroupSize::Least) => widths.first().copied(),
            Some(SubgroupSize::Most) => widths.last().copied(),
            Some(SubgroupSize::Exactly(size)) => Some(size),
        };
        options
    }

    /// Amber compiles OpenCL C with clspv, which leaves a size that is not required to constants 0, 1 and 2.
    pub fn local_size(&self, kernel: &Kernel) -> [u32; 3] {
        kernel.required_local_size.unwrap_or(["0", "1", "2"].map(|id| {
            match self.specializations.iter().rfind(|(given, _)| given == id) {
                Some(&(_, Specialization::Bits(size))) => size as u32,
                _ => 1,
            }
        }))
    }

    pub fn shader_arguments(&self, kernel: &Kernel, buffers: &[Buffer]) -> Vec<Argument> {
        kernel.parameters.iter().map(|parameter| self.argument(kernel, parameter, buffers)).collect()
    }

    /// As in clspv, an OpenCL kernel's buffers are also the bindings of set 0, in order.
    pub fn opencl_arguments(&self, kernel: &Kernel) -> Parsed<Vec<Argument>> {
        let mut bindings = (0..).map(|binding| self.bindings.get(&[0, binding, 0]));
        let argument = |(index, parameter): (usize, &Parameter)| {
            let given = self.arguments.iter().rfind(|(name, _)| match name {
                ParameterName::Named(name) => *name == parameter.name,
                ParameterName::Numbered(number) => *number == index,
            });
            let bound =
                (parameter.kind == ParameterKind::Buffer).then(|| bindings.next()).flatten().flatten();
            match (given, bound) {
                (Some((_, Given::Buffer(buffer))), _) => Ok(Argument::Buffer(*buffer, 0)),
                (Some((_, Given::Bytes(bytes))), _) => Ok(Argument::Bytes(bytes.clone())),
                (None, Some(bound)) => Ok(Argument::Buffer(bound.buffer, bound.offset)),
                (None, None) => Err(format!("the pipeline gives no argument {index}, `{}`", parameter.name)),
            }
        };
        kernel.parameters.iter().enumerate().map(argument).collect()
    }

    fn bound(&self, parameter: &Parameter) -> Option<&Bound> {
        parameter.binding.and_then(|place| self.bindings.get(&[place.set, place.binding, place.element]))
    }

    /// A buffer that the script does not bind is null and empty, so only its use is a fault.
    fn argument(&self, kernel: &Kernel, parameter: &Parameter, buffers: &[Buffer]) -> Argument {
        match parameter.kind {
            ParameterKind::Buffer => self
                .bound(parameter)
                .map_or(Argument::Null, |bound| Argument::Buffer(bound.buffer, bound.offset)),
            ParameterKind::BufferSize(of) => {
                let rest =
                    |bound: &Bound| (buffers[bound.buffer].bytes.len() as u32).saturating_sub(bound.offset);
                let size =
                    self.bound(&kernel.parameters[of]).map_or(0, |bound| bound.range.unwrap_or(rest(bound)));
                Argument::Bytes(size.to_le_bytes().into())
            }
            _ => {
                let mut bytes =
                    self.push_constants.map_or(Vec::new(), |buffer| buffers[buffer].bytes.clone());
                bytes.resize(parameter.size as usize, 0);
                Argument::Bytes(bytes)
            }
        }
    }
}
