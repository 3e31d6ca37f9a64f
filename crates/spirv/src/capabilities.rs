//! The capabilities that a module may declare.

use spirv::Capability::{self, *};

use crate::error::{Result, ensure};
use crate::grammar::{microscaling, spelled};

#[rustfmt::skip]
const SUPPORTED: &[Capability] = &[
    Matrix, Shader, Kernel, Addresses, Linkage, GenericPointer, Vector16, LongVectorEXT, Groups,
    Int8, Int16, Int64, Float16, Float16Buffer, Float64,
    BFloat16TypeKHR, BFloat16DotProductKHR, BFloat16ConversionINTEL, Float8EXT,
    StorageBuffer8BitAccess, UniformAndStorageBuffer8BitAccess, StoragePushConstant8,
    StorageBuffer16BitAccess, UniformAndStorageBuffer16BitAccess, StoragePushConstant16, StorageInputOutput16,
    VariablePointers, VariablePointersStorageBuffer, PhysicalStorageBufferAddresses, UntypedPointersKHR,
    WorkgroupMemoryExplicitLayoutKHR, WorkgroupMemoryExplicitLayout8BitAccessKHR,
    WorkgroupMemoryExplicitLayout16BitAccessKHR,
    ShaderNonUniform, RuntimeDescriptorArray, UniformBufferArrayDynamicIndexing,
    StorageBufferArrayDynamicIndexing, UniformBufferArrayNonUniformIndexing, StorageBufferArrayNonUniformIndexing,
    VulkanMemoryModel, VulkanMemoryModelDeviceScope, DeviceGroup, UniformDecoration,
    Int64Atomics, AtomicFloat16AddEXT, AtomicFloat32AddEXT, AtomicFloat64AddEXT,
    AtomicFloat16MinMaxEXT, AtomicFloat32MinMaxEXT, AtomicFloat64MinMaxEXT,
    DenormPreserve, DenormFlushToZero, SignedZeroInfNanPreserve, RoundingModeRTE, RoundingModeRTZ, FloatControls2,
    DotProduct, DotProductInputAll, DotProductInput4x8Bit, DotProductInput4x8BitPacked,
    BitInstructions, FMAKHR, ExpectAssumeKHR, OptNoneEXT, ReplicatedCompositesEXT, UnstructuredLoopControlsINTEL,
    GroupNonUniform, GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot, GroupNonUniformShuffle,
    GroupNonUniformShuffleRelative, GroupNonUniformClustered, GroupNonUniformQuad, GroupNonUniformRotateKHR,
    QuadControlKHR, GroupUniformArithmeticKHR, SubgroupBallotKHR, SubgroupVoteKHR, SubgroupDispatch,
    SubgroupShuffleINTEL, SubgroupBufferBlockIOINTEL, SubgroupMatrixMultiplyAccumulateINTEL,
    CooperativeMatrixKHR, BFloat16CooperativeMatrixKHR, Float8CooperativeMatrixEXT,
];

/// Unsupported, but only a kernel that uses one of their types is refused.
#[rustfmt::skip]
const BY_TYPE: &[Capability] = &[
    ImageBasic, ImageReadWrite, ImageMipmap, LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer,
    ImageQuery, SampledCubeArray, ImageCubeArray, StorageImageExtendedFormats, StorageImageReadWithoutFormat,
    StorageImageWriteWithoutFormat, SubgroupImageBlockIOINTEL, Pipes, DeviceEnqueue,
];

fn is_among(list: &[Capability], word: u32) -> bool {
    list.iter().any(|&capability| capability as u32 == word)
}

/// Unsupported, and newer than our copy of the grammar.
const UNLISTED: [(u32, &str); 2] =
    [(5447, "CooperativeMatrixDecodeVectorNV"), (6912, "DotProductFloat16AccFloat32VALVE")];

fn names(words: impl Iterator<Item = u32>) -> String {
    let name = |word| {
        let unlisted = UNLISTED.iter().find(|&&(number, _)| number == word);
        unlisted.map_or_else(|| spelled(word, Capability::from_u32), |&(_, name)| name.into())
    };
    words.map(name).collect::<Vec<_>>().join(", ")
}

/// Refuses a module that declares a capability which could change the meaning of any of its kernels.
pub(crate) fn check(declared: &[u32]) -> Result<()> {
    let is_newer = |word| microscaling::CAPABILITIES.iter().any(|&(_, newer)| newer == word);
    let is_lacking = |&word: &u32| !is_among(SUPPORTED, word) && !is_among(BY_TYPE, word) && !is_newer(word);
    let lacking = names(declared.iter().copied().filter(is_lacking));
    ensure!(lacking.is_empty(), "the module needs a capability that is not supported: {lacking}");
    Ok(())
}

/// The names of the declared capabilities whose types are not supported.
pub(crate) fn lacking_types(declared: &[u32]) -> String {
    names(declared.iter().copied().filter(|&word| is_among(BY_TYPE, word)))
}
