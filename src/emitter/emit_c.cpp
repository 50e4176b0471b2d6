#include "emitter/emit_c.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

#include "emitter/scalars.hpp"
#include "support/text.hpp"

namespace gyre::emitter {
namespace {

using namespace llvm;

using Scalars = SmallVector<Scalar, 2>;

/// One number within a value.
struct Leaf {
  Type* type;
  std::uint64_t offset;
};

class Emitter {
 public:
  Emitter(const Function& function, const Dialect& dialect)
      : function_(function), dialect_(dialect), layout_(function.getDataLayout()) {}

  std::string emit() {
    SmallVector<std::string> parameters;
    for (const Argument& argument : function_.args()) {
      const std::string name = text("p{0}", argument.getArgNo());
      parameters.push_back(text("{0} {1}", type_name(argument.getType()), name));
      values_[&argument] = {{argument.getType(), name}};
    }
    for (const BasicBlock& block : function_) {
      if (!block.isEntryBlock()) body_ += label(&block) + ":\n";
      for (const Instruction& instruction : block) add(instruction);
    }
    const Type* result = function_.getReturnType();
    return text("{0}{1}{2} {3} {4}({5}) {{\n{6}{7}}\n", dialect_.prelude, constants_, dialect_.before_function,
                result->isVoidTy() ? "void" : type_name(result), function_.getName(), join(parameters, ", "),
                variables_, body_);
  }

 private:
  void add_leaves(Type* type, std::uint64_t offset, SmallVectorImpl<Leaf>& leaves) const {
    if (auto* record = dyn_cast<StructType>(type)) {
      for (const auto [number, member] : enumerate(record->elements()))
        add_leaves(member, offset + layout_.getStructLayout(record)->getElementOffset(number), leaves);
    } else if (type->isArrayTy() || type->isVectorTy()) {
      Type* element = type->getContainedType(0);
      const auto count =
          type->isArrayTy() ? type->getArrayNumElements() : cast<FixedVectorType>(type)->getNumElements();
      for (std::uint64_t number = 0; number < count; ++number)
        add_leaves(element, offset + (number * layout_.getTypeAllocSize(element)), leaves);
    } else {
      leaves.push_back({type, offset});
    }
  }

  [[nodiscard]] SmallVector<Leaf, 2> leaves_of(Type* type) const {
    SmallVector<Leaf, 2> leaves;
    add_leaves(type, 0, leaves);
    return leaves;
  }

  Scalars declare(Type* type) {
    return map_to_vector<2>(leaves_of(type), [&](const Leaf& leaf) {
      const std::string name = text("v{0}", names_++);
      variables_ += text("  {0} {1};\n", type_name(leaf.type), name);
      return Scalar{leaf.type, name};
    });
  }

  std::string define(const GlobalVariable& global) {
    if (!global.isConstant() || !global.hasDefinitiveInitializer()) refuse("a global variable");
    const std::string name = text("{0}_constant{1}", function_.getName(), names_++);
    SmallVector<std::string> bytes;
    for (std::uint64_t place = 0; place < layout_.getTypeAllocSize(global.getValueType()); ++place) {
      const Constant* byte = ConstantFoldLoadFromConst(const_cast<Constant*>(global.getInitializer()),
                                                       Type::getInt8Ty(global.getContext()), APInt(64, place), layout_);
      if (!isa_and_present<ConstantInt, UndefValue>(byte)) refuse("a constant that holds an address");
      bytes.push_back(utostr(isa<ConstantInt>(byte) ? cast<ConstantInt>(byte)->getZExtValue() : 0));
    }
    constants_ += text("{0} u8 {1}[] GYRE_ALIGNED({2}) = {{{3}};\n", dialect_.before_constant, name,
                       layout_.getPreferredAlign(&global).value(), join(bytes, ", "));
    return "((address)" + name + ")";
  }

  Scalars spell(const Constant& constant) {
    Type* type = constant.getType();
    if (type->isAggregateType() || type->isVectorTy()) {
      Scalars all;
      for (unsigned number = 0; constant.getAggregateElement(number) != nullptr; ++number)
        append_range(all, spell(*constant.getAggregateElement(number)));
      return all;
    }
    APInt bits(width_of(type), 0);
    if (const auto* global = dyn_cast<GlobalVariable>(&constant)) return {{type, define(*global)}};
    if (const auto* step = dyn_cast<GEPOperator>(&constant)) return {{type, address_of(*step)}};
    if (const auto* real = dyn_cast<ConstantFP>(&constant)) bits = real->getValue().bitcastToAPInt();
    if (const auto* integer = dyn_cast<ConstantInt>(&constant)) bits = integer->getValue();
    if (!isa<ConstantData>(constant)) refuse("a constant that depends on an address");
    return {{type, type->isIntegerTy() ? literal(bits) : from_bits(type, literal(bits))}};
  }

  Scalars parts(const Value* value) {
    if (const auto found = values_.find(value); found != values_.end()) return found->second;
    const Scalars made = isa<Constant>(value) ? spell(*cast<Constant>(value)) : declare(value->getType());
    return values_[value] = made;
  }

  std::string code(const Value* value) { return parts(value).front().code; }
  std::string label(const BasicBlock* block) {
    return text("block{0}", labels_.try_emplace(block, labels_.size()).first->second);
  }
  void line(const std::string& statement) { body_ += "  " + statement + ";\n"; }

  void assign(ArrayRef<Scalar> to, ArrayRef<Scalar> from) {
    for (const auto [variable, value] : zip_equal(to, from)) line(variable.code + " = " + value.code);
  }

  // A phi has a second variable, since all of a block's take their values at once.
  Scalars incoming(const PHINode& phi) {
    const auto [entry, is_new] = incoming_.try_emplace(&phi);
    if (is_new) entry->second = declare(phi.getType());
    return entry->second;
  }

  std::string address_of(const GEPOperator& step) {
    SmallMapVector<Value*, APInt, 4> scaled;
    APInt constant(64, 0);
    if (step.getType()->isVectorTy() || !step.collectOffset(layout_, 64, scaled, constant))
      refuse("a vector of addresses");
    std::string offset = literal(constant);
    for (const auto& [index, scale] : scaled)
      offset += text(" + {0} * {1}", as_signed(parts(index).front()), literal(scale));
    return text("({0} + (i64)({1}))", code(step.getPointerOperand()), offset);
  }

  // Devices fault on a number that is not aligned, so that goes byte by byte.
  void access(const Instruction& instruction, const Value* value) {
    const bool loads = isa<LoadInst>(instruction);
    if (instruction.isAtomic() || instruction.isVolatile()) refuse("an atomic or volatile access");
    if (value->getType()->isVectorTy() && value->getType()->getScalarSizeInBits() % 8 != 0) refuse("a vector of bits");
    const char* at = instruction.hasMetadata(LLVMContext::MD_invariant_load) ? "GYRE_CONSTANT_AT" : "GYRE_AT";
    for (const auto [leaf, part] : zip_equal(leaves_of(value->getType()), parts(value))) {
      const std::uint64_t size = layout_.getTypeStoreSize(leaf.type);
      const Align alignment = commonAlignment(getLoadStoreAlignment(&instruction), leaf.offset);
      const std::uint64_t piece = isPowerOf2_64(size) && alignment >= size ? size : 1;
      const bool is_real = piece == size && (leaf.type->isFloatTy() || leaf.type->isDoubleTy());
      const std::string stored = is_real ? type_name(leaf.type) : text("u{0}", 8 * piece);
      SmallVector<std::string> pieces;
      for (std::uint64_t done = 0; done < size; done += piece) {
        const std::string place =
            text("{0}({1}, {2} + {3})", at, stored, code(getLoadStorePointerOperand(&instruction)), leaf.offset + done);
        if (!loads)
          line(place + " = " + (is_real ? part.code : text("({0})({1} >> {2})", stored, bits_of(part), 8 * done)));
        pieces.push_back(piece == size ? place : text("(u64){0} << {1}", place, 8 * done));
      }
      if (loads) line(part.code + " = " + (is_real ? pieces.front() : from_bits(leaf.type, join(pieces, " | "))));
    }
  }

  // Between vectors, whose elements may be cut in other places.
  void reinterpret(const BitCastInst& cast) {
    const Scalars from = parts(cast.getOperand(0));
    const int narrow = static_cast<int>(width_of(from.front().type));
    for (const auto [number, to] : enumerate(parts(&cast))) {
      const int width = static_cast<int>(width_of(to.type));
      SmallVector<std::string> pieces;
      for (const auto [place, part] : enumerate(from)) {
        const int shift = (static_cast<int>(place) * narrow) - (static_cast<int>(number) * width);
        if (shift <= -narrow || shift >= width) continue;
        pieces.push_back(text("(u64){0} {1} {2}", bits_of(part), shift < 0 ? ">>" : "<<", std::abs(shift)));
      }
      line(to.code + " = " + from_bits(to.type, join(pieces, " | ")));
    }
  }

  // Where a member of the instruction's first operand starts among its numbers.
  [[nodiscard]] std::size_t first_leaf(const Instruction& instruction) const {
    Type* type = instruction.getOperand(0)->getType();
    if (auto* vector = dyn_cast<FixedVectorType>(type)) {
      const auto* place = dyn_cast<ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1));
      if (place == nullptr || place->uge(vector->getNumElements())) refuse("a varying place in a vector");
      return place->getZExtValue();
    }
    const auto* extract = dyn_cast<ExtractValueInst>(&instruction);
    std::size_t first = 0;
    for (const unsigned index :
         extract != nullptr ? extract->getIndices() : cast<InsertValueInst>(instruction).getIndices()) {
      for (unsigned before = 0; before < index; ++before)
        first += leaves_of(GetElementPtrInst::getTypeAtIndex(type, before)).size();
      type = GetElementPtrInst::getTypeAtIndex(type, index);
    }
    return first;
  }

  void rearrange(const Instruction& instruction) {
    const Scalars result = parts(&instruction);
    Scalars from = parts(instruction.getOperand(0));
    std::size_t first = 0;
    if (const auto* shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) {
      append_range(from, parts(instruction.getOperand(1)));
      from = map_to_vector<2>(shuffle->getShuffleMask(), [&](int place) { return from[std::max(place, 0)]; });
    } else if (isa<InsertValueInst, InsertElementInst>(instruction)) {
      copy(parts(instruction.getOperand(1)), from.begin() + first_leaf(instruction));
    } else {
      first = first_leaf(instruction);
    }
    assign(result, ArrayRef(from).slice(first, result.size()));
  }

  void leave(const Instruction& end) {
    for (const BasicBlock* next : successors(&end)) {
      for (const PHINode& phi : next->phis())
        assign(incoming(phi), parts(phi.getIncomingValueForBlock(end.getParent())));
    }
    if (const auto* choice = dyn_cast<SwitchInst>(&end)) {
      for (const auto& one : choice->cases()) {
        line(text("if ({0} == {1}) goto {2}", code(choice->getCondition()), code(one.getCaseValue()),
                  label(one.getCaseSuccessor())));
      }
      line("goto " + label(choice->getDefaultDest()));
    } else if (const auto* branch = dyn_cast<BranchInst>(&end)) {
      if (branch->isConditional())
        line(text("if ({0}) goto {1}", code(branch->getCondition()), label(end.getSuccessor(0))));
      line("goto " + label(end.getSuccessor(end.getNumSuccessors() - 1)));
    } else if (isa<ReturnInst, UnreachableInst>(end)) {
      line(function_.getReturnType()->isVoidTy() ? "return"
                                                 : "return " + (isa<ReturnInst>(end) ? code(end.getOperand(0)) : "0"));
    } else {
      refuse(end.getOpcodeName());
    }
  }

  void reserve(const AllocaInst& local) {
    if (!local.isStaticAlloca()) refuse("an array of varying size");
    const std::string name = text("local{0}", names_++);
    variables_ += text("  u8 {0}[{1}] GYRE_ALIGNED({2});\n", name,
                       std::max<std::uint64_t>(*local.getAllocationSize(layout_), 1), local.getAlign().value());
    line(code(&local) + " = (address)" + name);
  }

  void compute_each(const Instruction& instruction) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    if (call != nullptr && !call->getType()->isSingleValueType())
      refuse("a call of " + call->getCalledOperand()->getName());
    if (instruction.getType()->isVoidTy()) refuse(instruction.getOpcodeName());
    const auto operands = map_to_vector<3>(call != nullptr ? call->args() : instruction.operands(),
                                           [&](const Use& use) { return parts(use.get()); });
    for (const auto [number, result] : enumerate(parts(&instruction))) {
      const auto own = map_to_vector<3>(operands, [&](const Scalars& all) { return all[all.size() > 1 ? number : 0]; });
      line(result.code + " = " + compute(instruction, own, dialect_));
    }
  }

  void add(const Instruction& instruction) {
    const auto* intrinsic = dyn_cast<IntrinsicInst>(&instruction);
    if (intrinsic != nullptr && intrinsic->isAssumeLikeIntrinsic() && intrinsic->use_empty()) return;
    if (instruction.isTerminator()) {
      leave(instruction);
    } else if (const auto* phi = dyn_cast<PHINode>(&instruction)) {
      assign(parts(phi), incoming(*phi));
    } else if (const auto* local = dyn_cast<AllocaInst>(&instruction)) {
      reserve(*local);
    } else if (isa<LoadInst, StoreInst>(instruction)) {
      access(instruction, isa<LoadInst>(instruction) ? &instruction : instruction.getOperand(0));
    } else if (const auto* step = dyn_cast<GEPOperator>(&instruction)) {
      const std::string address = address_of(*step);
      line(code(step) + " = " + address);
    } else if (isa<MemTransferInst, MemSetInst>(instruction)) {
      line(text("gyre_{0}({1}, {2}, {3})", isa<MemSetInst>(instruction) ? "fill" : "move",
                code(intrinsic->getArgOperand(0)), code(intrinsic->getArgOperand(1)),
                code(intrinsic->getArgOperand(2))));
    } else if (isa<BitCastInst>(instruction) && parts(&instruction).size() != parts(instruction.getOperand(0)).size()) {
      reinterpret(cast<BitCastInst>(instruction));
    } else if (isa<InsertValueInst, ExtractValueInst, InsertElementInst, ExtractElementInst, ShuffleVectorInst>(
                   instruction)) {
      rearrange(instruction);
    } else {
      compute_each(instruction);
    }
  }

  const Function& function_;
  const Dialect& dialect_;
  const DataLayout& layout_;
  DenseMap<const Value*, Scalars> values_;
  DenseMap<const PHINode*, Scalars> incoming_;
  DenseMap<const BasicBlock*, unsigned> labels_;
  unsigned names_ = 0;
  std::string constants_;
  std::string variables_;  // All at the top, since a jump may not pass a declaration.
  std::string body_;
};

}  // namespace

std::string emit_c(const Function& function, const Dialect& dialect) { return Emitter(function, dialect).emit(); }

}  // namespace gyre::emitter
