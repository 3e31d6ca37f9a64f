//! Global variables and their initial bytes.

use smallvec::smallvec;
use treepie_ir::{Attr, Builder, Global, GlobalId, Op, Pointer, Space, Value};
use treepie_launch::limits;

use super::{Reader, Typed, bits};
use crate::error::Result;
use crate::lexer::{Kind, Token};
use crate::types::{Scalar, Shape, Ty};

impl<'a> Reader<'a> {
    /// The address of a global, which is read later if this is its first use.
    pub(super) fn global(&mut self, name: &'a Token<'a>) -> Result<Typed> {
        let Some(&at) = self.survey.globals.get(name.text) else {
            let is_function = self.survey.function_names.contains_key(name.text);
            let problem =
                if is_function { "is a function, whose address cannot be taken" } else { "is not defined" };
            return Err(name.error(format!("`@{}` {problem}", name.text)));
        };
        let mut cursor = self.cursor.moved(at);
        let (modifiers, ty) = self.types.modified(&mut cursor)?;
        let pointer = self.types.pointer(modifiers.number("addrspace")?.unwrap_or(0), name)?;
        let Scalar::Pointer(space, _) = pointer else { unreachable!("an address space has pointers") };
        let home = match space {
            Space::Private => {
                return Err(name.error(format!("`@{}` is a global in private memory", name.text)));
            }
            Space::Generic => Space::Global,
            _ => space,
        };
        let id = match self.built.globals.get(name.text) {
            Some(&id) => id,
            // Shared memory has no initial bytes, so a declaration with a size says all.
            None if modifiers.has("external") && (space != Space::Shared || self.types[ty].size == 0)
                || modifiers.has("alias") =>
            {
                return Err(name.error(format!("`@{}` is not defined in this module", name.text)));
            }
            None => {
                let stated = cursor
                    .after_in_statement(|token| token.is("align"))
                    .map(|mut after| after.number())
                    .transpose()?;
                let align = stated.unwrap_or(self.types[ty].align);
                self.check_alignment(align)?;
                let (data, pointers, size) = (Vec::new(), Vec::new(), self.types[ty].size);
                self.built.global_bytes += u64::from(size);
                self.within(limits::DATA_BYTES, self.built.global_bytes)?;
                // Nothing writes a constant, whatever kind of pointer leads to it.
                let space =
                    if space == Space::Generic && modifiers.has("constant") { Space::Constant } else { home };
                let id = self.module.add_global(Global {
                    name: name.string(),
                    space,
                    size,
                    align,
                    data,
                    pointers,
                });
                self.built.globals.insert(name.text, id);
                self.unread_globals.push((at, id));
                id
            }
        };
        let address = self.b.global_address(id, home);
        Ok(Typed {
            ty: self.types.scalar(pointer),
            parts: smallvec![self.change_space(address, home, space)?],
        })
    }

    /// Reads the initial bytes of the globals that have been referred to.
    pub(super) fn read_globals(&mut self) -> Result<()> {
        // Constant expressions fold as they are built, in a function that is then thrown away.
        let (cursor, here) = (self.cursor, self.here);
        let aside =
            (std::mem::replace(&mut self.b, Builder::new("", &[], &[])), std::mem::take(&mut self.body));
        while let Some((at, id)) = self.unread_globals.pop() {
            self.cursor.at = at;
            self.here = self.cursor.peek();
            let (_, ty) = self.types.modified(&mut self.cursor)?;
            if self.module[id].space != Space::Shared {
                self.initialiser(id, ty, 0)?;
            }
        }
        (self.cursor, self.here, (self.b, self.body)) = (cursor, here, aside);
        Ok(())
    }

    fn initialiser(&mut self, id: GlobalId, ty: Ty, offset: u32) -> Result<()> {
        if ["zeroinitializer", "undef", "poison"].iter().any(|word| self.cursor.eat(word)) {
            return Ok(());
        }
        if self.cursor.eat("c") {
            let bytes = self.cursor.take(Kind::Text, "a string")?.bytes();
            self.ensure(bytes.len() == self.types[ty].size as usize, "the string does not fit its type")?;
            self.write(id, offset, &bytes);
            return Ok(());
        }
        if let Shape::Wide(_) = self.types[ty].shape {
            let limbs = self.value(ty)?.parts;
            let words =
                limbs.iter().map(|&limb| self.b.constant(limb).map(|bits| (bits as u32).to_le_bytes()));
            let words: Option<Vec<_>> = words.collect();
            let words = words.ok_or_else(|| self.error("a loader cannot compute this value"))?;
            self.write(id, offset, words.as_flattened());
            return Ok(());
        }
        let Some(scalar) = self.types.element(ty) else {
            return self.elements(ty, |reader, member, at| reader.initialiser(id, member, offset + at));
        };
        let (value, width) = (self.value(ty)?, self.types.width(scalar));
        if let [address] = value.parts[..]
            && !address.is_constant()
        {
            let (target, addend) = self
                .symbolic(address)
                .filter(|_| width == 64)
                .ok_or_else(|| self.error("a loader cannot compute this value"))?;
            self.module.globals[id.index()].pointers.push(Pointer { offset, target, addend });
            return Ok(());
        }
        let numbers = self.as_numbers(&value);
        let bytes =
            bits::regrouped(&mut self.b, &numbers, width, 8, (numbers.len() as u32 * width).div_ceil(8));
        self.ensure(bytes.iter().all(|byte| byte.is_constant()), "a loader cannot compute this value")?;
        let bytes: Vec<u8> = bytes.iter().map(|&byte| self.b.constant(byte).unwrap_or(0) as u8).collect();
        self.write(id, offset, &bytes);
        Ok(())
    }

    /// An address as a global in device memory, plus a number.
    fn symbolic(&self, mut address: Value) -> Option<(GlobalId, i64)> {
        let mut addend = 0i64;
        loop {
            let args = self.b.op(address).map(|_| self.b.args(address))?;
            match (self.b[address].op, self.b.attr(address)) {
                (Op::Iadd, _) => addend = addend.wrapping_add(self.b.constant(args[1])? as i64),
                (_, Attr::Global(id)) if self.module[id].space != Space::Shared => return Some((id, addend)),
                (_, Attr::Space(Space::Global)) => {}
                _ => return None,
            }
            address = args[0];
        }
    }

    fn write(&mut self, id: GlobalId, offset: u32, bytes: &[u8]) {
        let (data, end) = (&mut self.module.globals[id.index()].data, offset as usize + bytes.len());
        data.resize(data.len().max(end), 0);
        data[offset as usize..end].copy_from_slice(bytes);
    }
}
