#include "training.h"

#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <filesystem>

#include <CLI/CLI.hpp>
#include <unistd.h>

#include <shunt/ops/fallback/cpu_fallback.h>
#include <shunt/shunt.h>

namespace {

using shunt::Tensor;

constexpr std::int64_t kBatch = 128;
constexpr double kLearningRate = 0.05;
constexpr double kMomentum = 0.9;

// A terminal sees the bar grow; a log gets it once, full.
void show_progress(int epoch, double fraction, double loss, double seconds) {
  if (fraction < 1 && isatty(STDOUT_FILENO) == 0) return;
  const std::string bar(static_cast<std::size_t>(fraction * 30), '#');
  std::printf("%sepoch %d [%-30s] loss %.3f  %.1f s%s", isatty(STDOUT_FILENO) != 0 ? "\r" : "", epoch, bar.c_str(),
              loss, seconds, fraction < 1 ? "" : "\n");
  std::fflush(stdout);
}

void train(const Classifier& model, const Pictures& data, int epochs) {
  std::vector<Tensor> velocities;
  for (const Tensor& parameter : model.parameters) velocities.push_back(shunt::zeros_like(parameter));
  const std::int64_t steps = (data.labels.size(0) + kBatch - 1) / kBatch;
  const auto start = std::chrono::steady_clock::now();

  for (int epoch = 0; epoch < epochs; ++epoch) {
    double total = 0;
    for (double step = 0;
         const Tensor& batch : shunt::randperm(data.labels.size(0), data.labels.options()).split(kBatch)) {
      const Tensor loss =
          shunt::cross_entropy_loss(model.scores(data.pixels.index({batch})), data.labels.index({batch}));
      const std::vector<Tensor> gradients = shunt::autograd::grad(loss, model.parameters);

      const double done = ++step / static_cast<double>(steps);
      const double rate = kLearningRate * (1 - ((epoch + done) / epochs));
      const shunt::NoGradGuard no_grad;
      for (std::size_t i = 0; i < gradients.size(); ++i)
        model.parameters[i].sub_(velocities[i].mul_(kMomentum).add_(gradients[i]), rate);

      total += loss.item<double>();
      show_progress(epoch + 1, done, total / step,
                    std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
  }
}

double accuracy(const Classifier& model, const Pictures& data) {
  const shunt::InferenceMode inference;
  std::vector<Tensor> guesses;
  for (const Tensor& batch : data.pixels.split(kBatch)) guesses.push_back(model.scores(batch).argmax(1));
  return (shunt::cat(guesses) == data.labels).mean(shunt::kDouble).item<double>();
}

}  // namespace

Tensor random_weights(shunt::IntArrayRef sizes, shunt::Device device) {
  const Tensor weights = shunt::randn(sizes, device);
  return weights.div_(std::sqrt(weights[0].numel())).requires_grad_();
}

int train_from_command_line(int argc, char** argv, int epochs,
                            const std::function<Classifier(shunt::Device)>& make) try {
  std::string folder = kDebianDataFolder;
  CLI::App app("Trains a classifier on Fashion-MNIST.");
  app.add_option("--data", folder, "The folder with the data set's four files")->capture_default_str();
  app.add_option("--epochs", epochs, "Passes over the training pictures")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
  std::string backend = "cpu";
  app.add_option("--backend", backend, "Where the tensors live")->capture_default_str();
  app.add_option("--plugin", "Load this plug-in first")->each([](const std::string& path) {
    shunt::load_plugin(std::filesystem::absolute(path));
  });
  CLI11_PARSE(app, argc, argv);

  const shunt::Device device(backend);
  const auto load = [&](const char* part) {
    const Pictures pictures = load_pictures(folder, part);
    return Pictures{pictures.pixels.to(device), pictures.labels.to(device)};
  };
  const Pictures training = load("train");
  const Pictures test = load("t10k");
  const Classifier model = make(device);
  train(model, training, epochs);
  std::printf("test accuracy: %.4f\n", accuracy(model, test));
  std::fputs(to_string(shunt::fallback_report()).c_str(), stdout);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
