import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;

/** Posts a body with Java's default client, with a length and then in chunks, and prints each reply on a line. */
public class Post {
    public static void main(String[] arguments) throws Exception {
        var client = HttpClient.newHttpClient();
        var body = arguments[1].getBytes();
        var chunks = BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body));
        for (var publisher : new HttpRequest.BodyPublisher[] {BodyPublishers.ofByteArray(body), chunks}) {
            var request = HttpRequest.newBuilder(URI.create(arguments[0])).header("Content-Type", "application/json");
            System.out.println(client.send(request.POST(publisher).build(), BodyHandlers.ofString()).body());
        }
    }
}
