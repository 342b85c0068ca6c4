// The formats that are read without the converter, other than small Matrix Market files.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <fstream>
#include <iterator>

#include "core/base/errors.hpp"
#include "core/base/random.hpp"
#include "tests/support/reading.hpp"

namespace memstrata::sparse {
namespace {

using testing::coordinates_from;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::matrix_from;
using ::testing::ThrowsMessage;

// A file of several batches, each of several chunks. Entry e is on line e + 3.
struct LargeFile {
  static constexpr int rows = 5000;
  static constexpr int entries = 200'000;

  LargeFile() {
    const Random random(1, 0);
    for (std::int64_t e = 0; e < entries; ++e) {
      const auto [column, row] =
          std::minmax({random.bits(2 * e) % rows, random.bits(2 * e + 1) % rows});
      lines.push_back(fmt::format("{} {} -1.2500000000e+01", row + 1, column + 1));
      columns_by_row[row].push_back(column);
    }
  }

  std::string text(const char* end = "\n", int promised = entries,
                   const char* symmetry = "general") const {
    std::string all = fmt::format("%%MatrixMarket matrix coordinate real {0}{1}{2} {2} {3}{1}",
                                  symmetry, end, rows, promised);
    for (const std::string& line : lines) all.append(line).append(end);
    return all;
  }

  std::vector<std::string> lines;
  std::vector<IndexVector> columns_by_row = std::vector<IndexVector>(rows);
};

void expect_refusal(const std::string& text, const std::string& cause) {
  EXPECT_THAT([&text] { matrix_from(text); }, ThrowsMessage<UsageError>(HasSubstr(cause)));
}

TEST(LargeMatrixMarket, EveryEntryArrivesWhateverTheLineEndsAndSpellings) {
  LargeFile file;
  for (int e = 0; e < LargeFile::entries; e += 1000)
    file.lines[e] = '+' + file.lines[e] + " % rare";
  for (const char* end : {"\r\n", "\r"}) {
    const Matrix matrix = matrix_from(file.text(end));
    for (int i = 0; i < LargeFile::rows; ++i) {
      std::ranges::sort(file.columns_by_row[i]);
      ASSERT_TRUE(std::ranges::equal(matrix.row(i), file.columns_by_row[i])) << i;
    }
  }
}

TEST(LargeMatrixMarket, TheFirstFaultIsNamedWithItsLine) {
  LargeFile file;
  std::string cut = file.text();
  cut.resize(cut.size() - 2);
  expect_refusal(cut, "line 200002: the file stops at the value '-1.2500000000e+0'");
  expect_refusal(file.text("\r\n", 200'001), "line 200002: the file ends after 200000 of");
  file.lines[170'000] = "1 1 x";
  file.lines[190'000] = "0 1 1";
  expect_refusal(file.text("\r\n"), "line 170003: the value 'x' is not a number");
  expect_refusal(file.text("\n", 169'999), "line 170002: more entries than the 169999");
  file.lines[100'000] = "1 1 1" + std::string(mib, ' ');
  expect_refusal(file.text(), "line 100003: the line is longer than 1 MiB");
}

TEST(LargeMatrixMarket, ASymmetryIsExpandedAndBothTrianglesAreFound) {
  LargeFile file;
  for (int e = 0; e < LargeFile::entries; ++e)
    file.lines[e] = fmt::format("{} {} 1.0000000", 2501 + e % 2500, 1 + e / 2500);
  const Matrix matrix = matrix_from(file.text("\n", LargeFile::entries, "symmetric"));
  EXPECT_EQ(matrix.totals.entries, 2 * LargeFile::entries);
  EXPECT_TRUE(transposed(matrix) == matrix);
  file.lines[150'000] = "1 2501 1";
  expect_refusal(file.text("\n", LargeFile::entries, "symmetric"),
                 "line 150003: from here on both");
}

TEST(LargeMatrixMarket, ALineEndMayStraddleTwoBatches) {
  for (std::size_t room = 5; room < 12; ++room) {
    input::File file = testing::file_with("abc\r\nde\r\n\r\nfgh\r\ni");
    std::string space(room, '\0');
    std::int64_t line_ends = 0;
    for (std::string_view text; !(text = file.next_lines(space)).empty();) {
      EXPECT_TRUE(text.ends_with('\r') || text.ends_with('\n') || text.ends_with('i'));
      line_ends += input::last_line_of(text) - 1;
    }
    EXPECT_EQ(line_ends, 4) << room;
  }
}

// Returns a 3 by 4 matrix with five entries as PETSc stores it, with these widths in bytes.
std::string petsc_file(int integer_bytes, int value_bytes,
                       const std::vector<std::int64_t>& integers = {1211216, 3, 4, 5, 2, 0, 3, 0, 3,
                                                                    1, 2, 3}) {
  std::string bytes;
  for (const std::int64_t integer : integers) {
    for (int b = integer_bytes; b-- > 0;) bytes += static_cast<char>(integer >> (8 * b));
  }
  return bytes + std::string(5 * static_cast<std::size_t>(value_bytes), '\x3f');
}

TEST(Petsc, EveryWidthGivesTheMatrixThatPetscWrote) {
  const auto written = [](const std::string& name) {
    std::ifstream file(SPARSE_TEST_DATA "/" + name, std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {});
  };
  for (const std::string& bytes :
       {written("real_with_vector.petsc"), written("complex_64bit.petsc"), petsc_file(4, 4),
        petsc_file(8, 8), petsc_file(4, 16) + petsc_file(4, 16)}) {
    const Matrix matrix = matrix_from(bytes);
    EXPECT_EQ(matrix.columns, 4);
    EXPECT_THAT(matrix.row_offsets, ElementsAre(0, 2, 2, 5));
    EXPECT_THAT(matrix.column_indices, ElementsAre(0, 3, 1, 2, 3));
  }
}

TEST(Petsc, ABadFileIsRefusedWithItsCause) {
  const std::string whole = petsc_file(4, 8);
  expect_refusal(whole.substr(0, 10), "ends in its matrix's header");
  expect_refusal(whole.substr(0, 40), "ends in its matrix's indices");
  expect_refusal(whole.substr(0, whole.size() - 1), "ends in its matrix's values");
  expect_refusal(petsc_file(4, 8, {1211214, 5}), "is no matrix");
  expect_refusal(petsc_file(4, 8, {1211216, 5, 1, -1}), "a dense PETSc matrix");
  expect_refusal(petsc_file(8, 8, {1211216, 1LL << 40, 1, 1}), "each must be 1 to");
  expect_refusal(petsc_file(4, 8, {1211216, 2, 4, 5, 2, 2}), "do not add up to its 5 entries");
  expect_refusal(petsc_file(4, 8, {1211216, 2, 4, 5, -1, 6}), "do not add up to its 5 entries");
  expect_refusal(petsc_file(4, 8, {1211216, 1, 4, 1, 1, 4}), "the column index 4 is out of range");
}

TEST(PointColumns, EverySpellingGivesThePointsOfTheArray) {
  const Coordinates clean =
      coordinates_from("%%MatrixMarket matrix array real general\n2 3\n0.5\n-3\n1\n4.25\n2\n0\n");
  for (const char* text :
       {"0.5 1 2\n-3 4.25 0\n", "  0.5\t1 \t2\r\n\r\n-3 4.25 -0", "0.5,1,2,\n,,\n-3, 4.25, 0,\n",
        "\xef\xbb\xbf\"X\";\"Y\";\"Z\"\n0,5;1;2\n-3;4,25;0\n", "0,5\t1\t2\n-3\t4,25\t0\n",
        "Wing 2, coarse\n\nx [m] y [m] z [m]\n.5D0 1 2 # tip\n% next\n-3 4.25 0\n",
        "# the x and y of each node\n0.5 1 2\n-3 4.25 0\n",
        "# x, y, z of each node\n0.5,1,2\n-3,4.25,0\n", "Columns: x, y, z\n0.5,1,2\n-3,4.25,0\n",
        "# id, x, y, z\n1 0.5 1 2\n2 -3 4.25 0\n", "7 0.5 1 2\n9 -3 4.25 0\n",
        "# id z y x\n1 2 1 0.5\n2 0 4.25 -3\n", ",x,y,z\n0,0.5,1,2\n1,-3,4.25,0\n",
        "name,x,y,z,note\n,m,m,m\n\"a, b\",0.5,1,2,\nc,-3,4.25,0,end\n",
        "\"T\",\"Points:0\",\"Points:1\",\"Points:2\"\n9,0.5,1,2\n8,-3,4.25,0\n",
        "east,north,up\n\"0,5\",1,2\n-3,\"4,25\",0\n"}) {
    const Coordinates points = coordinates_from(text);
    EXPECT_THAT(points.values, ElementsAre(0.5, -3, 1, 4.25, 2, 0)) << text;
    EXPECT_EQ(points.digest, clean.digest) << text;
  }
  EXPECT_EQ(coordinates_from("id x y\n1 5 6\n2 7 8\n").dimensions, 2);
}

TEST(PointColumns, ABadOrAmbiguousFileIsRefusedWithItsCause) {
  std::string numbered;
  for (int i = 1; i <= 9; ++i) numbered += fmt::format("{} 0.5 1\n", i);
  for (const auto& row : std::vector<std::pair<std::string, std::string>>{
           {"x y z\n", "no line has the coordinates"},
           {"1 2 3\n4 5\n", "line 2: line 1 has 3 columns, but this one has 2"},
           {"1,2,3\n4,,6\n", "line 2: the coordinate '' is no finite number"},
           {"n/a 2 3\n4 5 6\n", "line 1: the coordinate 'n/a'"},
           {"x,y,z\n,#N/A,3\n4,5,6\n", "line 2: the coordinate ''"},
           {"1 2 nan\n", "line 1: the coordinate 'nan'"},
           {"1 2 3 4 5\n", "5 columns are more than a point has"},
           {"0.5 1 2 3\n", "the first of 4 columns must number the nodes"},
           {"id x y\n2 0 0\n1 1 1\n", "line 3: the node numbers must ascend"},
           {"1,234;5\n0.5;1\n", "line 2: with '0.5' the numbers have both commas and points"},
           {"0.500000 1.000000\n2.000000 3.000000\n4.000000 5.0", "line 3: the file stops at"},
           {numbered, "its first column counts the lines"}}) {
    EXPECT_THAT([&row] { coordinates_from(row.first); },
                ThrowsMessage<UsageError>(HasSubstr(row.second)));
  }
}

}  // namespace
}  // namespace memstrata::sparse
