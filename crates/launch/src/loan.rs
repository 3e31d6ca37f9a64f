//! The caller's own bytes as device memory, for the length of one launch.
#![allow(unsafe_code)]

use crate::{Buffer, Memory, MemoryError};

/// Bytes to place at a device address.
pub struct Loan<'a> {
    pub name: String,
    pub address: u64,
    pub bytes: &'a mut [u8],
}

/// A buffer over borrowed bytes, which is dropped before they go back.
struct Borrowed(Buffer);

impl Drop for Borrowed {
    fn drop(&mut self) {
        // A handle that outlived the loan could write to freed memory, and unwinding would not stop it.
        if !self.0.is_only_handle() {
            std::process::abort();
        }
    }
}

impl Memory {
    /// Runs `work` on a table that has the loans too. No handle to their buffers may outlive it.
    ///
    /// Bytes that are as aligned as their address are used in place. Others are copied in and out.
    pub fn with_loans<T>(&self, loans: Vec<Loan>, work: impl FnOnce(&Self) -> T) -> Result<T, MemoryError> {
        let (mut borrowed, mut copied) = (Vec::new(), Vec::new());
        // Declared last, so that its handles are the first to go.
        let mut memory = self.clone();
        for Loan { name, address, bytes } in loans {
            // SAFETY: the bytes are ours until we return, and `Borrowed` sees that no handle is left by then.
            match unsafe { Buffer::over(&name, address, bytes) } {
                Some(buffer) => borrowed.push(Borrowed(memory.insert(buffer)?)),
                None => {
                    let buffer = memory.allocate_at(&name, address, bytes.len() as u64)?;
                    buffer.write(address, bytes).expect("the buffer was made to fit");
                    copied.push((buffer, bytes));
                }
            }
        }
        let outcome = work(&memory);
        for (buffer, bytes) in copied {
            buffer.copy_changes(bytes).expect("the buffer was made to fit");
        }
        Ok(outcome)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_reach_the_lender_at_any_alignment() {
        for skew in 0..2 {
            let mut bytes = [1, 2, 3, 4];
            let address = bytes.as_ptr() as u64 + skew;
            let loans = vec![Loan { name: "lent".into(), address, bytes: &mut bytes }];
            let old = Memory::new().with_loans(loans, |memory| {
                assert!(memory.write(address + 3, &[0, 0]).is_err());
                memory.update(address + 1, 1, &|old| old + 7)
            });
            assert_eq!((old, bytes), (Ok(Ok(2)), [1, 9, 3, 4]));
        }
    }
}
