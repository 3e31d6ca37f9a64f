//! The compute tests of Amber. AmberScript and VkScript are both read into one [`script::Script`].

pub mod amber_script;
pub mod check;
mod invocation;
pub mod layout;
pub mod lines;
mod pipeline_block;
pub mod room;
pub mod script;
pub mod vk_script;
