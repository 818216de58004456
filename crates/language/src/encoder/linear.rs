//! A dense layer. Its bias and activation take one vectorised pass, in place, where candle's would copy twice.

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Tensor, bail};
use candle_nn::VarBuilder;

pub(crate) struct Linear {
    /// `[inputs, outputs]`
    weight: Tensor,
    bias: Vec<f32>,
}

impl Linear {
    pub fn new(weights: &VarBuilder) -> Result<Self> {
        let weight = weights.get_unchecked("weight")?.t()?.contiguous()?;
        Ok(Self { bias: weights.get(weight.dim(1)?, "bias")?.to_vec1()?, weight })
    }

    pub fn apply(&self, rows: &Tensor) -> Result<Tensor> {
        self.apply_with(rows, |sum| sum)
    }

    pub fn apply_with_gelu(&self, rows: &Tensor) -> Result<Tensor> {
        self.apply_with(rows, gelu)
    }

    fn apply_with(&self, rows: &Tensor, activation: impl Fn(f32) -> f32) -> Result<Tensor> {
        let product = rows.matmul(&self.weight)?;
        product.inplace_op1(&Finish { bias: &self.bias, activation })?;
        Ok(product)
    }
}

struct Finish<'a, F> {
    bias: &'a [f32],
    activation: F,
}

impl<F: Fn(f32) -> f32> InplaceOp1 for Finish<'_, F> {
    fn name(&self) -> &'static str {
        "bias and activation"
    }

    /// A fresh product is contiguous and fills its storage, so its layout says nothing.
    fn cpu_fwd(&self, product: &mut CpuStorage, _: &Layout) -> Result<()> {
        let CpuStorage::F32(product) = product else { bail!("a dense layer works in f32") };
        for row in product.chunks_exact_mut(self.bias.len()) {
            row.iter_mut().zip(self.bias).for_each(|(sum, bias)| *sum = (self.activation)(*sum + bias));
        }
        Ok(())
    }
}

/// With erfc from Abramowitz and Stegun 7.1.28, which needs no branch or exponential.
fn gelu(x: f32) -> f32 {
    const TERMS: [f32; 7] = [4.30638e-5, 2.765672e-4, 1.520143e-4, 9.270527e-3, 4.228201e-2, 7.052308e-2, 1.0];
    // The cap keeps the powers finite and their inverse out of the slow subnormal range.
    let z = (x.abs() * std::f32::consts::FRAC_1_SQRT_2).min(6.0);
    let erfc = TERMS.iter().fold(0.0, |sum, term| sum * z + term).powi(-16);
    x.max(0.0) - 0.5 * x.abs() * erfc
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Tensor};

    #[test]
    fn gelu_matches_the_exact_one() {
        let inputs: Vec<_> = (-2000..2000).map(|step| step as f32 / 100.0).collect();
        let exact = Tensor::new(&*inputs, &Device::Cpu).unwrap().gelu_erf().unwrap().to_vec1::<f32>().unwrap();
        assert!(inputs.iter().zip(exact).all(|(&x, exact)| (super::gelu(x) - exact).abs() < 1e-5));
    }
}
