import json
import pathlib

from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage
from spack_repo.builtin.build_systems.rocm import ROCmPackage

from spack.package import (
    Executable,
    SkipTest,
    conflicts,
    default_args,
    depends_on,
    requires,
    variant,
    version,
    when,
)


class Memstrata(CMakePackage, CudaPackage, ROCmPackage):
    """Benchmarks of a node's memory system, from shared memory to the host link,
    in seconds and in joules, on any Kokkos backend."""

    # The repository that this recipe is in. package_attributes in packages.yaml can name another.
    git = pathlib.Path(__file__).resolve().parents[5].as_uri()

    version("main", branch="main")

    variant("openmp", default=True, description="Measure all of the host's cores")
    variant("mpi", default=True, description="Run on many devices at once under mpirun or srun")
    variant("analysis", default=False, description="Install bench-report, which draws results")
    variant("rocm", default=False, description="Measure AMD GPUs (never built or run)")

    # Kokkos is built for one architecture.
    variant(
        "cuda_arch",
        values=("none", *CudaPackage.cuda_arch_values),
        default="none",
        sticky=True,
        when="+cuda",
        description="CUDA architecture",
    )
    variant(
        "amdgpu_target",
        values=("none", *ROCmPackage.amdgpu_targets),
        default="none",
        sticky=True,
        when="+rocm",
        description="AMD GPU architecture",
    )

    conflicts("+cuda", when="+rocm", msg="Kokkos has one GPU backend at a time")
    conflicts("cuda_arch=none", when="+cuda", msg="name the GPU, as in cuda_arch=90")
    conflicts("amdgpu_target=none", when="+rocm", msg="name the GPU, as in amdgpu_target=gfx90a")
    conflicts("%gcc@:11", msg="memstrata needs GCC 12 or later")
    requires("platform=linux", msg="memstrata runs on Linux only")

    with default_args(type="build"):
        depends_on("cxx")
        depends_on("cmake@3.25:")
        depends_on("pkgconfig")

    depends_on("benchmark@1.7:")
    depends_on("boost@1.74:", type="build")
    depends_on("cli11@2.1:")
    depends_on("fmt@9:")
    depends_on("hwloc@2:")
    depends_on("libarchive@3.3.3:")
    depends_on("metis@5:")
    depends_on("nlohmann-json@3.10:")
    depends_on("pcre2@10.34: +multibyte")
    depends_on("simdjson@3:")
    depends_on("zlib-api")
    depends_on("mpi@3:", when="+mpi")

    depends_on("kokkos@4.7.01:5")
    depends_on("kokkos-kernels")
    depends_on("kokkos+openmp", when="+openmp")
    depends_on("kokkos+serial", when="~openmp~cuda~rocm")
    # With a GPU's Kokkos, even a CPU build would need that GPU's driver to start.
    depends_on("kokkos~cuda", when="~cuda")
    depends_on("kokkos~rocm", when="~rocm")

    with when("+cuda"):
        depends_on("cuda@12:13")
        # With any compiler: given a choice, the solver takes clang here and GCC for a Kokkos
        # without the wrapper, which cannot be built.
        depends_on("kokkos+wrapper")
        for arch in CudaPackage.cuda_arch_values:
            depends_on(f"kokkos+cuda cuda_arch={arch}", when=f"cuda_arch={arch}")
            depends_on(f"kokkos-kernels+cuda cuda_arch={arch}", when=f"cuda_arch={arch}")

    for arch in ROCmPackage.amdgpu_targets:
        depends_on(f"kokkos+rocm amdgpu_target={arch}", when=f"+rocm amdgpu_target={arch}")

    with when("+analysis"), default_args(type=("build", "run")):
        depends_on("python@3.10:")
        depends_on("py-jinja2")
        depends_on("py-matplotlib@3.6:")
        depends_on("py-numpy")
        depends_on("py-scipy", type="run")  # The scripts in examples/matrices use it.

    sanity_check_is_file = [
        "bin/bench",
        "bin/bench-compare",
        "bin/bench-convert",
        "bin/bench-fleet",
        "bin/bench-predict",
        "bin/bench-profile",
        "include/memstrata/sparse.hpp",
    ]

    @property
    def backend(self) -> str:
        for name, backend in ("cuda", "cuda"), ("rocm", "hip"), ("openmp", "openmp"):
            if self.spec.satisfies(f"+{name}"):
                return backend
        return "serial"

    def cmake_args(self) -> "list[str]":
        spec = self.spec
        args = [
            self.define("BUILD_TESTING", False),
            self.define("Kokkos_ROOT", spec["kokkos"].prefix),
            self.define("KokkosKernels_ROOT", spec["kokkos-kernels"].prefix),
            self.define("MEMSTRATA_BACKEND", self.backend),
            # The spec's target chooses the instructions, not the machine that builds.
            self.define("MEMSTRATA_NATIVE", False),
            self.define_from_variant("MEMSTRATA_ANALYSIS", "analysis"),
            self.define_from_variant("MEMSTRATA_CUDA", "cuda"),
            self.define_from_variant("MEMSTRATA_MPI", "mpi"),
        ]
        if spec.satisfies("+analysis"):
            args.append(self.define("MEMSTRATA_PYTHON", self["python"].command.path))
        if spec.satisfies("+mpi"):
            args.append(self.define("MPI_CXX_COMPILER", spec["mpi"].mpicxx))
        # Under +cuda the compiler stays: Kokkos' launcher sends only the kernels to nvcc_wrapper.
        if spec.satisfies("+cuda"):
            args.append(self.define("CUDAToolkit_ROOT", spec["cuda"].prefix))
            args.append(self.define_from_variant("CMAKE_CUDA_ARCHITECTURES", "cuda_arch"))
        if spec.satisfies("+rocm"):
            args.append(self.define("CMAKE_CXX_COMPILER", spec["hip"].hipcc))
        return args

    def run_once(self, results: str, *selection: str) -> dict:
        bench = Executable(self.prefix.bin.bench)
        once = "--benchmark_min_time=1x", "--benchmark_min_warmup_time=0"
        bench(*selection, *once, f"--benchmark_out={results}")
        return json.loads(pathlib.Path(results).read_text())

    def test_quick_suite(self) -> None:
        """run the quick suite on the spec's backend and check that it verifies"""
        results = self.run_once("quick.json", "--suite=quick")
        backend = results["context"]["backend"]
        assert backend == self.backend, f"bench ran on {backend}, not on {self.backend}"
        ran = [row for row in results["benchmarks"] if not row.get("skipped")]
        assert ran, "every case was skipped"
        wrong = [row["name"] for row in ran if row.get("verified") != 1]
        assert not wrong, f"not verified: {', '.join(wrong)}"

    def test_prediction(self) -> None:
        """predict a gather from the example's model"""
        model = self.prefix.share.join("memstrata/examples/prediction/epyc-serial.json")
        Executable(self.prefix.bin.join("bench-predict"))(model, "Gather", "N=100000")

    def test_comparison(self) -> None:
        """compare a result file with itself"""
        self.run_once("triad.json", "Stream", "op=triad", "size=1MiB")
        Executable(self.prefix.bin.join("bench-compare"))("triad.json", "triad.json")

    def test_profile(self) -> None:
        """profile bench's own kernels"""
        command = str(self.prefix.bin.bench), "Stream", "op=triad", "size=1MiB"
        Executable(self.prefix.bin.join("bench-profile"))("--no-limits", "-o", "p.json", *command)
        with open("p.json") as file:
            assert any(row["family"] == "Kernel" for row in json.load(file)["benchmarks"])

    def test_analysis(self) -> None:
        """draw the page of a result file"""
        if not self.spec.satisfies("+analysis"):
            raise SkipTest("needs +analysis")
        self.run_once("triad.json", "Stream", "op=triad", "size=1MiB")
        Executable(self.prefix.bin.join("bench-report"))("triad.json", "-o", "triad.html")
