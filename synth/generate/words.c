#include "synth/generate/words.h"

/* None may be a keyword or a built-in function of OpenCL C: some drivers make macros of those. */
const km_theme km_real_themes[] = {
    {"image frame texture tone", "source guide background overlay albedo matte depth_map",
     "filtered shaded composite corrected preview",
     "luma chroma contrast detail shade tint highlight shadow edge glow haze coverage exposure "
     "ambient specular diffuse tone sharpness opacity radiance",
     "gain strength softness brightness saturation", "tone_curve soften shade_pixel blend_layers"},
    {"fluid heat ocean plasma", "density pressure temperature velocity salinity humidity porosity",
     "next_state fluxes residuals updated tendency",
     "flux drag shear stress enthalpy buoyancy vorticity diffusion advection heating inflow "
     "outflow "
     "momentum entropy mobility strain conductance source_term damping wave_speed",
     "dt viscosity kappa omega spacing", "equation_of_state limiter face_flux friction"},
    {"option portfolio bond credit", "spots strikes maturities volatilities rates notionals yields",
     "prices exposures valuations hedges margins",
     "drift discount payoff premium variance moneyness carry_cost spread hazard coupon accrual "
     "forward vega theta leverage recovery basis duration convexity growth",
     "rate sigma horizon fee haircut", "discount_factor payoff_of survival implied_level"},
    {"particle molecule galaxy grain", "positions masses charges radii speeds spins lifetimes",
     "forces potentials energies accelerations torques",
     "separation attraction repulsion potential kinetic impulse overlap screening inertia coupling "
     "falloff moment binding field virial stiffness restitution torque well_depth cohesion",
     "softening cutoff epsilon dt gravity", "pair_energy switching smoothing_weight spring_force"},
    {"signal audio radar seismic", "samples carrier reference echoes noise_floor traces spectrum",
     "response envelope_out equalized detections mixed",
     "amplitude envelope power harmonic ripple attenuation resonance loudness residue overtone "
     "sideband energy coherence clutter peak_level rolloff presence tremolo dry wet",
     "gain feedback threshold bandwidth drive", "compress waveshape taper soft_clip"},
    {"layer feature embedding cluster",
     "activations features gradients moments biases keys queries",
     "outputs scores updates encoded likelihoods",
     "logit gate hidden affinity score penalty evidence prior posterior margin loss attention "
     "novelty saliency confidence decay_term candidate memory context relevance",
     "learning_rate beta alpha lambda momentum", "activate squash similarity regularize"}};

const km_theme km_integer_themes[] = {
    {"key packet block record", "keys payload nonces messages salts headers counters",
     "digests checksums tags signatures ciphertext",
     "state word digest mixed folded whitened parity residue round_key tweak lane_bits spread "
     "fingerprint check token scrambled chain pad syndrome remainder_bits",
     "seed salt secret", "scramble avalanche mix_words permute_bits"},
    {"sequence symbol voxel graph", "symbols labels codes reads colours states levels",
     "encoded relabelled costs packed classes",
     "code label cost rank_bits pattern motif match penalty bucket_key signature mask_bits prefix "
     "suffix score gap weight_bits delta context run_code occupancy",
     "bias key_mask gap_cost", "encode transition pack_fields edit_cost"}};
