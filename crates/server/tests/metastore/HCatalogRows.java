import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.task.TaskAttemptContextImpl;
import org.apache.hive.hcatalog.data.HCatRecord;
import org.apache.hive.hcatalog.mapreduce.HCatInputFormat;

/** Prints a table's rows as a MapReduce job's tasks read them. Takes the metastore's URI, a table and a filter. */
public final class HCatalogRows {
    @SuppressWarnings("rawtypes") // HCatalog declares its keys so.
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration();
        settings.set("hive.metastore.uris", arguments[0]);
        Job job = Job.getInstance(settings);
        HCatInputFormat format = HCatInputFormat.setInput(job, "default", arguments[1], arguments[2]);
        TaskAttemptContext task = new TaskAttemptContextImpl(job.getConfiguration(), new TaskAttemptID());
        for (InputSplit split : format.getSplits(job)) {
            try (RecordReader<WritableComparable, HCatRecord> rows = format.createRecordReader(split, task)) {
                rows.initialize(split, task);
                while (rows.nextKeyValue()) {
                    System.out.println("> " + rows.getCurrentValue().getAll());
                }
            }
        }
        System.exit(0);
    }
}
