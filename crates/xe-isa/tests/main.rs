mod container;
mod instructions;
mod rules;
